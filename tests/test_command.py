import base64
import io
import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from matplotlib.image import imread

import networks
import signals
from amcapp.summary import MAX_ROWS, Summary
from amclib.stream.report import Report

BAND = signals.noisy(0.1 * signals.burst(signals.shifted(signals.psk(60_000, sps=20), 0.2), 40_000, 100_000), 40)


@pytest.fixture(autouse=True)
def recordings(tmp_path):
    BAND.tofile(tmp_path / "band.cf32")
    signals.noisy(signals.psk(10_000, 2)).tofile(tmp_path / "channel.cf32")


def objects(done):
    assert (done.returncode, done.stderr) == (0, "")
    return [json.loads(line) for line in done.stdout.splitlines()]


def pictures(page):
    return [imread(io.BytesIO(base64.b64decode(data))) for data in re.findall(r'base64,([^"]+)"', page)]


def test_scan_prints_json_up_to_the_last_sample(gr_amc):
    reports = objects(gr_amc("scan", "band.cf32", "--rate", "1M", "--freq", "433.92M", "--json"))
    assert {r["label"] for r in reports} == {"QPSK"} and reports[-1]["end_offset"] == len(BAND)
    assert reports[0]["center_frequency"] == pytest.approx(434.12e6, abs=2e3) and "labels" not in reports[0]
    assert reports[0]["probabilities"]["QPSK"] == pytest.approx(reports[0]["confidence"])


def test_scan_prints_a_table(gr_amc):
    assert re.search(
        r"(199|200)\.\d+ kHz +5\d\.\d kHz +3\d dB +QPSK +\d+%", gr_amc("scan", "band.cf32", "--rate", "1M").stdout
    )


def test_audio_is_reported_in_the_files_own_samples_and_hertz(gr_amc, tmp_path):
    soundfile.write(tmp_path / "audio.wav", BAND.real, 48_000)
    reports = objects(gr_amc("scan", "audio.wav", "--json"))
    assert (reports[-1]["label"], reports[-1]["sample_rate"], reports[-1]["end_offset"]) == ("QPSK", 48_000, len(BAND))
    assert reports[0]["center_frequency"] == pytest.approx(9600, abs=100) == reports[0]["relative_frequency"]


def test_classify_tiles_a_file(gr_amc):
    reports = objects(gr_amc("classify", "channel.cf32", "--rate", "48k", "--json"))
    assert [(r["label"], r["end_offset"]) for r in reports] == [("BPSK", 4096), ("BPSK", 8192), ("BPSK", 9984)]


def test_a_users_labels_stay_text(gr_amc, tmp_path):
    labels = [f"[red]<b>$\\x{n}$ 信号" for n in range(3)]
    path = networks.save(networks.cnn(), tmp_path, labels=labels)
    assert "[red]<b>$\\x" in gr_amc("classify", "channel.cf32", "--rate", "48k", "--model", path).stdout
    done = gr_amc("explain", "channel.cf32", "--rate", "48k", "--model", path, "--tuned")
    page = (tmp_path / "channel-explained.html").read_text()
    assert done.stderr == "" and "&lt;b&gt;" in page and "<b>" not in page


def test_the_demo_ends_by_itself_with_the_truth_beside_each_answer(gr_amc):
    done = gr_amc("demo", "--seconds", "2")
    assert done.returncode == 0 and len(re.findall(r" (\S+) +\d+% +\1 ", done.stdout)) >= 7


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("scan absent.cu8 --rate 1M", "absent.cu8: no such file"),
        ("scan band.cf32", "--rate"),
        ("scan band.cf32 --rate fast", "'fast'"),
        ("scan band.cf32 --rate 0", "sample rate"),
        ("scan band.cf32 --rate 1M --model absent.pt", "absent.pt"),
        ("scan soapy:driver=rtlsdr", "--freq"),
        ("scan soapy: --freq 100M", "name the radio's driver"),
        ("classify band.cf32 --rate 1M --windows 0", "windows"),
        ("explain band.cf32 --rate 1M -o band.cf32", ".html or .png"),
        ("explain band.cf32 --rate 1M --label APSK", "APSK"),
        ("explain absent.npz", "absent.npz"),
        ("train -o absent/m.safetensors", "no folder"),
        ("listen", "listen"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(gr_amc, arguments, cause):
    done = gr_amc(*arguments.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1) and cause in done.stderr


def test_ctrl_c_and_a_closed_pipe_end_a_long_file_quietly(tmp_path):
    with (tmp_path / "long.cs8").open("wb") as file:
        file.truncate(1 << 36)
    command = [Path(sys.executable).with_name("gr-amc"), "classify", tmp_path / "long.cs8", "--rate", "1M", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1].strip() == b"" and process.returncode == 130
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(60) != 0 and process.stderr.read() == b""


def test_explain_writes_one_self_contained_page_and_keeps_an_earlier_one(gr_amc, tmp_path):
    assert gr_amc("explain", "band.cf32", "--rate", "1M").returncode == 0
    page = (tmp_path / "band-explained.html").read_text()
    assert "four phase states" in page and re.search(r"QPSK has .*% and \w+", page) and "http" not in page[:2000]
    assert len(pictures(page)) == page.count("src=") == 1 and pictures(page)[0].std() > 0.1
    assert "exists" in gr_amc("explain", "band.cf32", "--rate", "1M").stderr


def test_explain_draws_a_png_without_gnu_radio(tmp_path):
    code = "import sys; sys.modules.update(gnuradio=None, pmt=None); from amcapp.main import main; main()"
    command = [sys.executable, "-c", code, "explain", "band.cf32", "--rate", "1M", "-o", "x.png", "--channels", "ap"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert imread(tmp_path / "x.png").shape[0] > 800
    done = subprocess.run([sys.executable, "-c", code, "demo"], capture_output=True, text=True)
    assert done.returncode == 2 and "needs GNU Radio" in done.stderr


def test_explain_sets_a_data_sets_right_and_wrong_decisions_side_by_side(gr_amc, tmp_path):
    iq = signals.noisy(np.concatenate([signals.psk(5120, 2), signals.ook(2560)])).reshape(-1, 128)
    labels = ["bpsk"] * 50 + ["APSK"] * 10
    np.savez(tmp_path / "set.npz", iq=np.stack([iq.real, iq.imag], 1), label=labels, snr=np.full(60, 20))
    assert gr_amc("explain", "set.npz", "--min-snr", "10", "-o", "set.html").stderr == ""
    page = (tmp_path / "set.html").read_text()
    assert "bpsk: 80% of 50 frames right" in page and "Taken for OOK" in page and "lacks them: APSK" in page
    assert len(pictures(page)) == 2
    np.savez(tmp_path / "set.npz", iq=iq, label=np.array([print] * 60))
    assert "plain arrays" in gr_amc("explain", "set.npz", "-o", "set.html").stderr


def test_help_and_the_blocks_module_import_no_torch():
    code = "import sys, amcapp.main; from gnuradio import amc; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_table_keeps_the_latest_rows_and_says_so():
    summary, empty = Summary(), np.empty(0)
    summary.add([Report("OOK", 1, n, n + 1, 1, 0, n, None, empty, empty, n + 1, 0, 1, 9) for n in range(MAX_ROWS + 5)])
    assert summary.rows()[0].first_seen == 5 and summary.signal_table().caption.startswith("5 earlier rows")
