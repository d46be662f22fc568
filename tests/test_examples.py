"""The examples, GRC's blocks, a radio through the real Soapy source, and the CMake install."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

import signals

ROOT = Path(__file__).parent.parent
BAND = signals.noisy(0.1 * signals.shifted(signals.psk(200_000, sps=20), 0.2), 40)


def python(*arguments, check=True, **environment):
    command, environment = [sys.executable, *map(str, arguments)], {**os.environ, **environment}
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, env=environment)
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done.stdout + done.stderr


def grcc(path, folder, check=True):
    return python(
        shutil.which("grcc"), "-o", folder, path, check=check, GRC_BLOCKS_PATH=str(ROOT / "grc"), HOME=str(folder)
    )


@pytest.fixture(scope="module")
def radio(tmp_path_factory):
    """The source's name, and the environment in which Soapy finds the driver."""
    folder = tmp_path_factory.mktemp("radio")
    source = ROOT / "tests/soapy_driver.cpp"
    subprocess.run(["c++", "-shared", "-fPIC", source, "-lSoapySDR", "-o", folder / "amctest.so"], check=True)
    BAND.tofile(folder / "band")
    return f"soapy:driver=amctest,path={folder / 'band'}", {"SOAPY_SDR_PLUGIN_PATH": str(folder)}


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.grc")), ids=lambda path: path.name)
def test_each_grc_example_compiles_and_runs(example, tmp_path):
    grcc(example, tmp_path)
    assert python(tmp_path / f"{example.stem}.py").count("(label . ") > 10


def edited_example(folder, name, change):
    graph = yaml.safe_load((ROOT / "examples/scan_band.grc").read_text())
    change(next(block for block in graph["blocks"] if block["name"] == name))
    (folder / "edited.grc").write_text(yaml.safe_dump(graph))
    return folder / "edited.grc"


def test_the_recording_source_works_in_grc(tmp_path):
    BAND.tofile(tmp_path / "band.cf32")
    source = {"id": "amc_recording_source", "parameters": {"path": str(tmp_path / "band.cf32"), "rate": "samp_rate"}}
    grcc(edited_example(tmp_path, "source", lambda block: block.update(source)), tmp_path)
    assert "(label . QPSK)" in python(tmp_path / "scan_band.py")


def test_a_wrong_value_fails_in_grc_before_anything_runs(tmp_path):
    edited = edited_example(tmp_path, "scanner", lambda block: block["parameters"].update(report_interval="0"))
    assert "report_interval" in grcc(edited, tmp_path, check=False) and not (tmp_path / "scan_band.py").exists()


@pytest.mark.parametrize("path", sorted(ROOT.glob("grc/*.yml")), ids=lambda path: path.name)
def test_each_grc_callback_exists(path):
    from gnuradio import amc

    block = yaml.safe_load(path.read_text())
    for callback in block["templates"].get("callbacks", []):
        assert hasattr(getattr(amc, block["id"].removeprefix("amc_")), callback.partition("(")[0])
    assert block["category"] == "[AMC]" and "Parameters:" in block["documentation"]


def test_the_headless_example_takes_the_test_source_a_file_and_a_radio(tmp_path, radio):
    example = ROOT / "examples/flowgraph.py"
    BAND.tofile(tmp_path / "band.cf32")
    assert len({line.split()[6] for line in python(example).splitlines()}) >= 7
    assert "QPSK" in python(example, tmp_path / "band.cf32", "--rate", "1M")
    assert "QPSK" in python(example, radio[0], "--rate", "1M", "--freq", "100M", "--seconds", "0.2", **radio[1])


def test_scan_takes_a_radio_and_the_hosts_clock(gr_amc, radio):
    before = time.time()
    done = gr_amc("scan", radio[0], "--rate", "1M", "--freq", "100M", "--seconds", "0.2", "--json", **radio[1])
    first = json.loads(done.stdout.splitlines()[0])
    assert first["label"] == "QPSK" and first["center_frequency"] == pytest.approx(100.2e6, abs=2e3)
    assert before < first["start_time"] < time.time()
    assert "QPSK" in gr_amc("scan", radio[0], "--rate", "1M", "--freq", "100M", "--seconds", "0.2", **radio[1]).stdout


def test_an_absent_radio_is_named(gr_amc, radio):
    done = gr_amc("scan", "soapy:driver=amctest", "--freq", "100M", **radio[1])
    assert done.returncode == 2 and "plugged in" in done.stderr.splitlines()[-1]


def test_cmake_installs_a_module_that_runs(tmp_path):
    settings = [f"-DCMAKE_INSTALL_PREFIX={tmp_path}", f"-DPYTHON_EXECUTABLE={sys.executable}", "-DGR_PYTHON_DIR=site"]
    subprocess.run(["cmake", "-S", ROOT, "-B", tmp_path / "build", *settings], check=True, capture_output=True)
    subprocess.run(["cmake", "--install", tmp_path / "build"], check=True, capture_output=True)
    code = "from gnuradio import amc; import amclib; amc.scanner(1e6); print(amc.__file__, amclib.__file__)"
    assert python("-c", code, PYTHONPATH=str(tmp_path / "site")).count(str(tmp_path)) == 2
    assert "demo" in python(tmp_path / "bin/gr-amc", "--help")
    assert (tmp_path / "share/gnuradio/grc/blocks/amc_scanner.block.yml").exists()
