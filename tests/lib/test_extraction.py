import errno
import json
import os
import shutil
import subprocess
from unittest import mock

import numpy as np
import pytest
import sigmf

import signals
from amclib import InputError
from amclib.datasets.formats import open_dataset
from amclib.outputs.extraction import Extractor
from amclib.recordings.formats import open_recording
from amclib.records.tuning import Tuning
from amclib.scan.scanner import BandScanner
from records import report
from scanning import found, scan
from sigmf_checks import labels, validated
from signals import burst, noisy, shifted

RATE, CENTRE = 2e6, 433.5e6


def extract(model, iq, folder, form, **settings):
    extractor = Extractor(folder, form)
    before = set(folder.iterdir())
    engine = BandScanner(model, Tuning(RATE, CENTRE, 0, 1.7e9), extractor.add, **settings)
    extractor.attach(engine)
    engine.feed(iq.astype(np.complex64))
    engine.finish()
    extractor.close()
    paths = sorted(path for path in set(folder.iterdir()) - before if path.suffix != ".sigmf-meta")
    assert extractor.saved == len(paths)
    return paths


def nexus_thermometer():
    """Id 90 on channel 1, 21.5 degrees and 47%: pulses of 500 us, and gaps of 1, 2 and 4 ms for 0, 1 and sync."""
    gaps = [8] + [4 if bit == "1" else 2 for bit in f"{90:08b}1000{215:012b}1111{47:08b}"]
    return np.repeat(np.concatenate([[1] + [0] * gap for gap in gaps * 6 + [0]]), round(500e-6 * RATE))


def lacrosse_thermometer():
    """A TX29: id 10, 21.5 degrees, at 17,241 Bd with a shift of 90 kHz."""
    data, crc = f"1001{10:06b}00{0x615:012b}{0x6A:08b}", 0
    for bit in data:
        crc = (crc << 1 & 0xFF) ^ (0x31 if (crc >> 7) ^ int(bit) else 0)
    levels = np.array([int(bit) - 0.5 for bit in f"{'10' * 16}{0x2DD4:016b}{data}{crc:08b}0101"])
    return np.exp(2j * np.pi * 90e3 / RATE * np.cumsum(np.repeat(levels, 116)))


@pytest.mark.skipif(not shutil.which("rtl_433"), reason="needs rtl_433")
@pytest.mark.parametrize("form", ["cu8", "cs16"])
@pytest.mark.parametrize(
    ("sensor", "name"), [(nexus_thermometer, "Nexus-TH"), (lacrosse_thermometer, "LaCrosse-TX29IT")]
)
def test_rtl_433_decodes_a_sensor_that_was_off_centre_beside_a_stronger_signal(model, tmp_path, sensor, name, form):
    wave = sensor()
    length = len(wave) + 250_000
    iq = burst(shifted(wave, 0.21), 150_000, length) + 3 * shifted(signals.psk(length, sps=40), -0.2)
    paths = extract(model, 0.01 * noisy(iq, 12), tmp_path, form)
    (path,) = [p for p in paths if abs(open_recording(p).captures[0].frequency - 433.92e6) < 10e3]
    done = subprocess.run(["rtl_433", "-c", "0", "-F", "json", path.name], cwd=tmp_path, capture_output=True, text=True)
    decoded = [json.loads(line) for line in done.stdout.splitlines()]
    assert (name, 21.5) in [(message["model"], message["temperature_C"]) for message in decoded]


def test_each_burst_is_a_valid_sigmf_recording_that_scans_alike(model, tmp_path):
    packet = burst(shifted(signals.psk(200_000, sps=40), 0.1), 100_000, 450_000)
    paths = extract(model, noisy(np.tile(packet, 2), 10), tmp_path / "new é", "sigmf", report_interval=0.03)
    assert len(paths) == 2
    for number, path in enumerate(paths):
        recording = sigmf.sigmffile.fromfile(str(path.with_suffix(".sigmf-meta")))
        recording.validate()
        ((annotation,), playback) = recording.get_annotations(), open_recording(path)
        assert annotation["core:label"] == "QPSK" and annotation["amc:symbol_rate"] == pytest.approx(50e3, rel=0.01)
        assert annotation["core:sample_count"] / playback.sample_rate == pytest.approx(0.1, abs=0.002)
        began = playback.captures[0].time + annotation["core:sample_start"] / playback.sample_rate
        assert began == pytest.approx(1_700_000_000.05 + 0.225 * number, abs=0.001)
        assert playback.captures[0].frequency == pytest.approx(CENTRE + 200e3, abs=2e3)
        assert found(scan(model, playback.read(0, playback.length), playback.sample_rate)) == ["QPSK"]


def test_a_signal_that_grows_is_not_clipped_and_no_file_is_overwritten(model, tmp_path):
    ramp = np.linspace(1, 8, 400_000)
    iq = noisy(ramp * shifted(signals.fsk(len(ramp), sps=50), 0.1), 30)
    first, second = (extract(model, iq, tmp_path, "cs16", report_interval=0.03) for _ in range(2))
    assert len(first) == 1 and first != second and first[0].read_bytes() == second[0].read_bytes()
    amplitude = abs(open_recording(first[0]).read(0, len(ramp))).reshape(20, -1).mean(1)
    np.testing.assert_allclose(amplitude / amplitude[-1], ramp.reshape(20, -1).mean(1) / 7.825, rtol=0.02)


def test_what_cannot_be_written_is_counted(model, tmp_path):
    extractor = Extractor(tmp_path / "gone")
    (tmp_path / "gone").rmdir()
    reports = scan(model, noisy(shifted(signals.psk(50_000, sps=20), 0.1)), attributes={"keep_signals": True})
    extractor.add(reports)
    assert extractor.losses.total == len(reports) > 0


def test_a_bad_folder_or_form_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="folder"):
        Extractor(tmp_path / "file")
    with pytest.raises(InputError, match="cu8"):
        Extractor(tmp_path, "mp3")


def piece(number, label="QPSK", frequency=100.2e6, **more):
    """10 ms of one signal, at a quarter of the stream's rate."""
    tuned = {"signal_rate": 250e3, "signal_frequency": frequency, "signal_offset": 10_000 * number}
    span = number / 100, (number + 1) / 100
    return report(*span, 1, frequency, (label, "other"), signal=signals.noise(2500), **tuned, **more)


def test_the_metadata_is_up_to_date_after_each_piece_and_the_name_gets_the_final_label(tmp_path):
    extractor = Extractor(tmp_path)
    extractor.add([piece(0, "carrier"), piece(1), piece(2)])
    document, samples = validated(tmp_path / "signal1_001_modcarrier_100.2M_250k")
    assert (labels(document), document["annotations"][0]["core:sample_count"], len(samples)) == (["QPSK"], 7500, 7500)
    extractor.close()
    assert validated(tmp_path / "signal1_001_modQPSK_100.2M_250k")[0] == document and len(os.listdir(tmp_path)) == 2
    with pytest.raises(InputError, match="a person"):
        open_dataset(tmp_path)


@pytest.mark.parametrize("failing", ["AppendingFile.append", "write_meta"])
def test_a_full_disk_leaves_no_file_and_counts_none(tmp_path, failing):
    extractor = Extractor(tmp_path)
    with mock.patch(f"amclib.outputs.extraction.{failing}", side_effect=OSError(errno.ENOSPC, "full")):
        extractor.add([piece(0), piece(1)])
    assert (extractor.saved, extractor.losses.total, os.listdir(tmp_path)) == (0, 2, [])


@pytest.mark.parametrize("label", ["OOK", "FM", "AM-DSB", "../4M | i 9k 信号"])
@pytest.mark.parametrize(("frequency", "read"), [(868.3e6, 868.3e6), (-150e3, 0)])
def test_a_name_gives_the_label_and_no_wrong_type_rate_or_frequency(tmp_path, label, frequency, read):
    Extractor(tmp_path, "cs16").add([piece(0, label, frequency)])
    (path,) = tmp_path.iterdir()
    playback = open_recording(path)
    assert (playback.sample_rate, playback.captures[0].frequency) == (250e3, read)
    assert ("no frequency" in playback.notes[0]) == (frequency < 0) and (len(label) > 3 or label in path.name)
    if shutil.which("rtl_433"):
        done = subprocess.run(["rtl_433", "-c", "0", "-vv", path.name], cwd=tmp_path, capture_output=True, text=True)
        assert "CS16 IQ" in done.stderr
