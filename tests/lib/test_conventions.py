"""One burst, as each program saves it."""

import json
import os
import struct
import threading
import zlib
from contextlib import suppress

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from test_recordings import read, write_sigmf

import signals
from amclib import InputError
from amclib.recordings.conventions import read_name
from amclib.recordings.formats import is_recording, open_recording
from scanning import scan

RATE, FREQUENCY, TIME = 250_000, 433_920_000, 1_704_164_645.0
IQ = 0.5 * signals.noisy(signals.burst(signals.shifted(signals.fsk(12_000, 2, 25), 0.2), 9000, 30_000), 18)
PAIRS = IQ.view(np.float32).clip(-0.99, 0.99)


def integers(component, bits=0):
    half = 2 ** ((bits or 8 * np.dtype(component).itemsize) - 1)
    return np.round(PAIRS.astype(float) * half + (half - 0.5) * ("u" in component)).astype(component).tobytes()


def chunk(name, contents, length=None):
    return (
        name + struct.pack("<I", len(contents) if length is None else length) + contents + b"\0" * (len(contents) % 2)
    )


def wav(data, bits, before=b"", after=b"", length=None, code=1):
    header = chunk(b"fmt ", struct.pack("<HHIIHH", code, 2, RATE, RATE * bits // 4, bits // 4, bits))
    return chunk(b"RIFF", b"WAVE" + header + before + chunk(b"data", data, length) + after, length)


def sdriq(data, bits, stamp):
    header = struct.pack("<IQQII", RATE, FREQUENCY, stamp, bits, 0)
    return header + struct.pack("<I", zlib.crc32(header)) + data


AUXI = chunk(b"auxi", bytes(32) + struct.pack("<I", FREQUENCY) + bytes(128))
S16, LIST = integers("<i2"), chunk(b"LIST", b"INFO" + chunk(b"INAM", b"odd"))
SHARP = "SDRSharp_20240102_030405Z_433920000Hz_IQ.wav"
SAVED = [
    ("gqrx_20240102_030405_433920000_250000_fc.raw", PAIRS.tobytes(), TIME),
    (SHARP, wav(integers("u1"), 8), TIME),
    (SHARP, wav(PAIRS.tobytes(), 32, code=3), TIME),
    ("SDRSharp_20240102_030405Z_433920kHz_IQ.wav", wav(S16, 16, chunk(b"JUNK", b"odd"), LIST), TIME),
    ("SDRuno_20240102_030405Z_433920kHz.wav", wav(S16, 16, AUXI), TIME),
    ("baseband_433920000Hz_03-04-05_02-01-2024.wav", wav(integers("<i4"), 32), None),
    ("rec.sdriq", sdriq(S16, 16, int(TIME)), TIME),
    ("rec.sdriq", sdriq(integers("<i4", 24), 24, int(TIME) * 1000), TIME),
    ("rec.wav", wav(S16, 16, AUXI), None),
    ("rec.wav", wav(S16, 16, after=AUXI), None),
    ("HackRF_20240102_030405Z_433920kHz_IQ.wav", wav(integers("u1"), 8), None),
    ("g001_433.92M_250k.cu8", integers("u1"), None),
    ("g001_433.92M_250k.cs16", S16, None),
    ("HackRF-20240102_030405-433_92MHz-250KSps-1_75MHz.complex16s", integers("i1"), None),
    ("RTL-SDR-20240102_030405-433_920MHz-250kSps.complex16u", integers("u1"), None),
    ("USRP-20240102_030405-433_92MHz-250KSps.complex32s", S16, None),
    ("USRP-20240102_030405-433_92MHz-250KSps.complex32u", integers("<u2"), None),
    ("USRP-20240102_030405-433_92MHz-250KSps.complex", PAIRS.tobytes(), None),
    ("door 433.92MHz 250ksps.fc32", PAIRS.tobytes(), None),
    ("door_433.92MHz_250ksps.sc16", S16, None),
    *[(SHARP, wav(S16, 16, length=length), TIME) for length in (0, 1000, 2**31, 2**32 - 1)],
]


@pytest.mark.parametrize("spell", [str, str.upper])
@pytest.mark.parametrize(("name", "content", "time"), SAVED, ids=[f"{n}-{name}" for n, (name, *_) in enumerate(SAVED)])
def test_a_burst_reads_the_same_with_no_flags(tmp_path, name, content, time, spell):
    path = tmp_path / "mes données 2M_9k" / spell(name)
    path.parent.mkdir()
    path.write_bytes(content)
    playback = open_recording(path)
    assert (playback.sample_rate, playback.captures[0].frequency, playback.captures[0].time) == (RATE, FREQUENCY, time)
    np.testing.assert_allclose(read(path).view(np.float32), PAIRS, atol=0.009)
    assert (
        "0.25 MS/s from the" in playback.notes[0] and "433.92 MHz from the" in playback.notes[0] and is_recording(path)
    )


@pytest.mark.parametrize(("name", "content"), [saved[:2] for saved in SAVED], ids=range(len(SAVED)))
def test_every_form_gives_the_same_report(model, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    (expected,), (report,) = (scan(model, iq, RATE) for iq in (PAIRS.view(np.complex64), read(tmp_path / name)))
    assert (report.label, report.start_offset, report.end_offset) == (
        "CPFSK",
        expected.start_offset,
        expected.end_offset,
    )
    for key in ("relative_frequency", "bandwidth", "snr_db", "symbol_rate", "fsk_shift"):
        assert getattr(report, key) == pytest.approx(getattr(expected, key), rel=0.01)


@pytest.mark.parametrize("order", ["_le", "_be"])
@pytest.mark.parametrize("component", ["f64", "f32", "i32", "i16", "i8", "u32", "u16", "u8"])
@pytest.mark.parametrize("kind", "cr")
def test_every_sigmf_type_reads(tmp_path, kind, component, order):
    dtype = f"{'<' if order == '_le' else '>'}{component[0]}{int(component[1:]) // 8}"
    values = PAIRS.astype(dtype).tobytes() if "f" in component else integers(dtype)
    meta = write_sigmf(tmp_path, values, datatype=kind + component + order * (component[1:] != "8"))
    np.testing.assert_allclose(open_recording(meta).recording.read(0, len(PAIRS)).view(np.float32), PAIRS, atol=0.005)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\r\n"), ("utf-8-sig", "\r"), ("utf-16", "\n")])
def test_sigmf_metadata_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    meta = write_sigmf(tmp_path, PAIRS, [{"core:sample_start": 0, "core:frequency": FREQUENCY}], author="Zoë")
    plain, document = open_recording(meta), {**json.loads(meta.read_text()), "other:key": [None]}
    meta.write_text(json.dumps(document, indent=1, sort_keys=True, ensure_ascii=False), encoding, newline=newline)
    assert (open_recording(meta).captures, open_recording(meta).length) == (plain.captures, len(IQ))


def test_a_wav_length_that_wrapped_past_4_gb_is_mended(tmp_path):
    with (tmp_path / "x.wav").open("wb") as file:
        file.write(wav(S16, 16))
        file.seek(2**32 + 44)
        file.write(S16 + LIST)
    playback = open_recording(tmp_path / "x.wav")
    assert playback.length == 2**30 + len(IQ) and "length is wrong" in playback.notes[1]
    np.testing.assert_allclose(playback.read(2**30, len(IQ)).view(np.float32), PAIRS, atol=1e-4)


def test_rf64_reads(tmp_path):
    soundfile.write(tmp_path / "x.wav", PAIRS.reshape(-1, 2), RATE, "PCM_24", format="RF64")
    np.testing.assert_allclose(read(tmp_path / "x.wav").view(np.float32), PAIRS, atol=1e-4)
    assert len(open_recording(tmp_path / "x.wav").notes) == 1


@pytest.mark.parametrize(
    "name",
    [
        "gqrx_20240102_030405_7074000.wav",
        "SDRSharp_20240102_030405Z_7074kHz_AF.wav",
        "audio_7074000Hz_03-04-05_02-01-2024.wav",
    ],
)
def test_stereo_is_audio_where_the_name_says_so(tmp_path, name):
    soundfile.write(tmp_path / name, PAIRS.reshape(-1, 2), 48_000)
    assert open_recording(tmp_path / name).captures[0].frequency == 7_074_000 + 12_000
    assert not open_recording(tmp_path / name, audio=False).recording.is_real


def test_stereo_that_may_be_audio_needs_a_flag(tmp_path):
    soundfile.write(tmp_path / "x.wav", np.column_stack([IQ.real, IQ.real + 0.3 * IQ.imag]) / 2, 48_000)
    with pytest.raises(InputError, match=r"--audio, or --iq"):
        open_recording(tmp_path / "x.wav")
    assert [open_recording(tmp_path / "x.wav", audio=audio).sample_rate for audio in (True, False)] == [24_000, 48_000]


@pytest.mark.parametrize(
    "name",
    ["x_433_92MHz.cu8", "x_433,92MHz.cu8", "x_315MHz_200kHz.cu8", "fsk_9k6_2M.cu8", "1e9hz.cu8"],
)
def test_an_unclear_name_gives_no_frequency(name):
    assert read_name(name).frequency is None


def test_flags_override_the_name_and_the_file(tmp_path):
    (tmp_path / "g001_433.92M_250k.cu8").write_bytes(S16)
    playback = open_recording(tmp_path / "g001_433.92M_250k.cu8", 1e6, 5e6, "SC16")
    assert (playback.length, playback.sample_rate, playback.captures[0].frequency) == (len(IQ), 1e6, 5e6)
    assert playback.notes == ()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spans")
    (folder / SHARP).write_bytes(wav(S16, 16))
    (folder / "250ksps.f32").write_bytes(PAIRS.tobytes())
    captures = [{"core:sample_start": start, "core:header_bytes": 3} for start in (0, 7000, 7000)]
    write_sigmf(
        folder, b"abc" + PAIRS[:14_000].tobytes() + b"defghi" + PAIRS[14_000:].tobytes(), captures, sample_rate=RATE
    )
    return folder


@given(st.sampled_from([SHARP, "250ksps.f32", "a.sigmf-meta"]), st.integers(0, 31_000), st.integers(0, 9000))
def test_any_span_reads_as_it_plays(folder, name, start, count):
    np.testing.assert_allclose(
        open_recording(folder / name).read(start, count), read(folder / name)[start:][:count], atol=1e-4
    )


def test_start_duration_and_swap(folder):
    part = {"start": 0.02, "duration": 0.04, "swap_iq": True}
    np.testing.assert_array_equal(read(folder / SHARP, **part), 1j * read(folder / SHARP)[5000:15_000].conj())
    assert open_recording(folder / SHARP, **part).captures[0].time == TIME + 0.02
    for cause, settings in {
        "lasts 0.12 s": {"start": 1},
        "more than 0": {"duration": 0},
        "--audio": {"audio": True},
    }.items():
        with pytest.raises(InputError, match=cause):
            open_recording(folder / "a.sigmf-meta", **settings)


def piped(tmp_path, data):
    def write():
        with suppress(BrokenPipeError), open(tmp_path / "pipe", "wb", buffering=0) as pipe:
            for start in range(0, len(data), 1001):
                pipe.write(data[start : start + 1001])

    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=write, daemon=True).start()
    return tmp_path / "pipe"


@pytest.mark.parametrize(("format", "data"), [("", integers("u1")), ("cs16", S16)], ids=["rtl_sdr", "cs16"])
def test_a_pipe_reads_whatever_its_writes(tmp_path, format, data):
    playback = open_recording(piped(tmp_path, data), RATE, format=format, start=0.02)
    samples = np.concatenate([piece for piece, _ in playback.pieces()])
    np.testing.assert_allclose(samples.view(np.float32), PAIRS[10_000:], atol=0.005)


@pytest.mark.parametrize("data", [integers("i1"), S16, PAIRS.tobytes()], ids=["cs8", "cs16", "cf32"])
def test_a_pipe_of_another_type_needs_its_format(tmp_path, data):
    with pytest.raises(InputError, match="--format"):
        open_recording(piped(tmp_path, data), RATE)
