"""The wheel and the CMake install, each run outside the checkout, and GRC's way to them."""

import os
import shutil
import site
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from amcapp.health.companion import Companion, base_python
from amclib.errors import InputError

ROOT = Path(__file__).parents[2]


def call(folder, *command, **environment):
    """With `folder` as the home, and no path set by a shell."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "GRC_", "XDG_"))}
    environment = {**inherited, "HOME": str(folder), **environment}
    done = subprocess.run(list(map(str, command)), cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    return next(folder.glob("*.whl"))


def test_the_wheel_adds_to_gnu_radios_package_without_replacing_it(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert "gnuradio/amc/__init__.py" in names and "gnuradio/__init__.py" not in names
    assert {Path(name).name for name in names if "grc/blocks" in name} == {p.name for p in ROOT.glob("grc/*.yml")}


def test_the_wheel_runs_the_demo_and_after_register_grc_runs_its_blocks(wheel, tmp_path):
    home, environment = tmp_path / "a home", tmp_path / "an environment"
    home.mkdir()
    call(home, base_python(), "-m", "venv", "--system-site-packages", "--without-pip", environment)
    packages = Path(sysconfig.get_path("purelib", vars={"base": str(environment)}))
    # The dependencies are borrowed. A folder that a .pth file names doesn't bring its own, such as the checkout's.
    (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    call(
        home, environment / "bin/python", "-m", "pip", "install", "-I", "--no-deps", "--no-index", "--no-compile", wheel
    )
    command = environment / "bin/gr-amc"
    assert "signals named correctly" in call(home, command, "demo", "--seconds", "0.3")

    assert "GRC runs the blocks" in call(home, command, "register")
    example = environment / "share/gnuradio/examples/amc/scan_band.grc"
    call(home, base_python(), shutil.which("grcc"), "-o", home, example)
    assert call(home, base_python(), home / "scan_band.py").count("(label . ") > 10
    where = call(home, base_python(), "-c", "from gnuradio import amc; import amclib; print(amc, amclib)")
    assert where.count(str(packages)) == 2

    call(home, command, "register", "--undo")
    assert not [*home.rglob("amc*.py"), *home.rglob("amc_*.yml")]


def test_register_leaves_a_file_that_is_not_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PYTHONUSERBASE", str(tmp_path))
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    mine = Path(call(tmp_path, base_python(), "-m", "site", "--user-site", PYTHONUSERBASE=str(tmp_path)).strip())
    mine.mkdir(parents=True)
    (mine / "amclib.py").write_text("mine")
    companion = Companion()
    with pytest.raises(InputError, match=r"amclib\.py is in the way"):
        companion.register()
    assert companion.unregister() == [] and (mine / "amclib.py").read_text() == "mine"
    assert mine / "amclib.py" in companion.register(overwrite=True) and (mine / "amclib.py").read_text() != "mine"


def test_cmake_installs_the_module_and_gives_ctest_every_block_test(tmp_path):
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    settings = {"CMAKE_INSTALL_PREFIX": prefix, "PYTHON_EXECUTABLE": sys.executable, "GR_PYTHON_DIR": "site"}
    settings["FETCH_DEPENDENCIES"] = "OFF"
    call(tmp_path, "cmake", "-S", ROOT, "-B", build, *(f"-D{name}={value}" for name, value in settings.items()))
    call(tmp_path, "make", "-C", build, "install")
    code = "from gnuradio import amc; import amclib; print(amc, amclib)"
    assert call(tmp_path, sys.executable, "-c", code, PYTHONPATH=str(prefix / "site")).count(str(prefix)) == 2
    assert "doctor" in call(tmp_path, prefix / "bin/gr-amc", "--help")
    assert (prefix / "site/amclib/models/shipped.safetensors").exists()
    assert (prefix / "share/gnuradio/grc/blocks/amc_scanner.block.yml").exists()
    assert f"Total Tests: {len(list(ROOT.glob('tests/blocks/qa_*.py')))}" in call(
        tmp_path, "ctest", "--test-dir", build, "-N"
    )
    assert "100% tests passed" in call(tmp_path, "ctest", "--test-dir", build, "-R", "qa_message_sink")
