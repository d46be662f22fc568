import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import amclib

# Idle threads of torch spin, which makes the tests many times slower on a busy machine.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def model():
    return amclib.load_model()


@pytest.fixture
def gr_amc(tmp_path):
    """Runs the command as a user would, in an empty folder."""

    def run(*arguments, **environment):
        command = [Path(sys.executable).with_name("gr-amc"), *map(str, arguments)]
        environment = {**os.environ, "COLUMNS": "120", **environment}
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=120, env=environment)

    return run
