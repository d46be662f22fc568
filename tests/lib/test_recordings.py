import json
import tarfile
import tracemalloc
import zipfile

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from sigmf import SigMFFile

import signals
from amclib import InputError
from amclib.recordings.analytic import to_complex
from amclib.recordings.formats import open_recording
from amclib.units import format_hertz, parse_hertz

IQ = (0.5 * signals.shifted(np.ones(150_000), 0.01)).astype(np.complex64)
PAIRS = IQ.view(np.float32)
ENCODED = {
    "cf32": PAIRS,
    "cs16": np.round(PAIRS * 32768).astype("<i2"),
    "cs8": np.round(PAIRS * 128).astype("i1"),
    "cu8": np.round(PAIRS * 128 + 127.5).astype("u1"),
}


def read(*arguments, **settings):
    playback = open_recording(*arguments, **settings)
    samples = np.concatenate([piece for piece, _ in playback.pieces()])
    assert len(samples) == playback.length and samples.dtype == np.complex64
    return samples


def write_sigmf(folder, values=PAIRS, captures=(), **header):
    header = {"core:datatype": "cf32_le", "core:sample_rate": 1e6, **{f"core:{k}": v for k, v in header.items()}}
    (folder / "a.sigmf-meta").write_text(json.dumps({"global": header, "captures": captures, "annotations": []}))
    (folder / "a.sigmf-data").write_bytes(bytes(values))
    return folder / "a.sigmf-meta"


@pytest.mark.parametrize("kind", ENCODED)
def test_raw_files_read_by_extension_or_format_and_up_to_a_cut(tmp_path, kind):
    for name, format in ((f"é x.{kind.upper()}", ""), ("x.bin", kind)):
        (tmp_path / name).write_bytes(ENCODED[kind].tobytes()[:-1])
        np.testing.assert_allclose(read(tmp_path / name, 1e6, format=format), IQ[:-1], atol=0.006)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "FLOAT"])
def test_stereo_wav_is_iq(tmp_path, subtype):
    soundfile.write(tmp_path / "x.wav", PAIRS.reshape(-1, 2), 96_000, subtype)
    np.testing.assert_allclose(read(tmp_path / "x.wav"), IQ, atol=0.012)
    (tmp_path / "x.wav").write_bytes((tmp_path / "x.wav").read_bytes()[:-1])
    assert len(read(tmp_path / "x.wav")) == len(IQ) - 1 and open_recording(tmp_path / "x.wav").sample_rate == 96_000


@pytest.mark.parametrize("gains", [[1], [1, 1], [0, 1]], ids=["mono", "twice", "one silent"])
def test_audio_keeps_its_frequencies(tmp_path, gains):
    soundfile.write(tmp_path / "x.wav", np.outer(IQ.real, gains), 48_000)
    playback, samples = open_recording(tmp_path / "x.wav", frequency=7e6), read(tmp_path / "x.wav")[300:-300]
    tone = np.angle(np.vdot(samples[:-1], samples[1:])) / (2 * np.pi) * playback.sample_rate
    assert playback.captures[0].frequency + tone == pytest.approx(7e6 + 480, abs=0.1)
    np.testing.assert_allclose(abs(samples), 0.5, atol=0.005)


@given(st.lists(st.integers(0, 3001), max_size=6).map(sorted))
def test_audio_in_pieces_equals_audio_whole(cuts):
    audio = signals.noise(3001).real
    whole, pieces = (np.concatenate(list(to_complex(np.split(audio, c)))) for c in ([], cuts))
    np.testing.assert_allclose(pieces, whole, atol=1e-4)


@pytest.mark.parametrize(
    ("datatype", "values"),
    [
        ("cf32_le", PAIRS),
        ("cf64_be", PAIRS.astype(">f8")),
        ("ci16_be", ENCODED["cs16"].astype(">i2")),
        ("cu8", ENCODED["cu8"]),
    ],
)
def test_sigmf_opens_by_either_file(tmp_path, datatype, values):
    meta = write_sigmf(tmp_path, values.tobytes()[:-1], datatype=datatype)
    for path in (meta, meta.with_suffix(".sigmf-data")):
        np.testing.assert_allclose(read(path), IQ[:-1], atol=0.006)


def test_sigmf_archives_open(tmp_path):
    meta = write_sigmf(tmp_path)
    data = meta.with_suffix(".sigmf-data")
    SigMFFile(global_info={"core:datatype": "cf32_le", "core:sample_rate": 1e6}, data_file=data).archive(
        tmp_path / "b.sigmf"
    )
    with (
        tarfile.open(tmp_path / "b.sigmf.gz", "w:gz", compresslevel=1) as tar,
        zipfile.ZipFile(tmp_path / "b.sigmf.zip", "w") as zipped,
    ):
        for file in (meta, data):
            tar.add(file, f"b/{file.name}")
            zipped.write(file, file.name)
    for name in ("b.sigmf", "b.sigmf.gz", "b.sigmf.zip"):
        np.testing.assert_array_equal(read(tmp_path / name), IQ)


def test_sigmf_captures_give_frequency_time_and_headers(tmp_path):
    captures = [
        {
            "core:sample_start": 0,
            "core:frequency": 1e8,
            "core:datetime": "1970-01-02T00:00:00.5Z",
            "core:header_bytes": 3,
        },
        {"core:sample_start": 140_000, "core:frequency": 2e8, "core:header_bytes": 5},
    ]
    meta = write_sigmf(tmp_path, b"abc" + IQ[:140_000].tobytes() + b"defgh" + IQ[140_000:].tobytes(), captures)
    starts = [(c.start, c.frequency, c.time) for _, c in open_recording(meta).pieces() if c]
    assert starts == [(0, 1e8, 86_400.5), (140_000, 2e8, None)]
    np.testing.assert_array_equal(read(meta), IQ)


@pytest.mark.parametrize("offset", [1000, 10**9])
@pytest.mark.parametrize("is_absolute", [False, True], ids=["as sigmf-python", "as the specification"])
def test_sigmf_indices_count_from_the_offset_or_from_zero(tmp_path, offset, is_absolute):
    origin = offset * is_absolute
    captures = [{"core:sample_start": origin + start, "core:frequency": 1e8 + start} for start in (0, 50_000)]
    meta = write_sigmf(tmp_path, captures=captures, offset=offset)
    meta.write_text(json.dumps(json.loads(meta.read_text()) | {"annotations": [{"core:sample_start": origin + 7000}]}))
    playback = open_recording(meta)
    assert [(capture.start, capture.frequency) for capture in playback.captures] == [(0, 1e8), (50_000, 1.0005e8)]
    assert (playback.recording.annotations, playback.recording.index_origin) == (({"core:sample_start": 7000},), origin)


@pytest.mark.parametrize(("date", "time"), [({}, 0), ({"core:datetime": "1972-06-30T23:59:60.5Z"}, 78_796_800.5)])
def test_a_sigmf_gap_moves_the_time_on(tmp_path, date, time):
    captures = [
        {"core:sample_start": 0, "core:global_index": 500, **date},
        {"core:sample_start": 10_000, "core:frequency": 1e8},
        {"core:sample_start": 100_000, "core:global_index": 2_100_500},
    ]
    meta = write_sigmf(tmp_path, captures=captures)
    assert [capture.time - time for capture in open_recording(meta).captures] == pytest.approx([0, 0.01, 2.1], abs=1e-6)
    assert open_recording(meta, start=0.12).captures[0].time - time == pytest.approx(2.12, abs=1e-6)


def test_only_an_optional_sigmf_extension_may_be_unknown(tmp_path):
    known = [{"name": "amc", "version": "1.0.0", "optional": False}, {"name": "x", "version": "1", "optional": True}]
    assert open_recording(write_sigmf(tmp_path, extensions=known)).length == len(IQ)
    with pytest.raises(InputError, match="extension 'packed'"):
        open_recording(write_sigmf(tmp_path, extensions=[*known, {"name": "packed", "optional": False}]))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("x.cu8", b"1234", "--rate"),
        ("x.bin", b"1234", "--format"),
        ("x.cf32", b"123", "no samples"),
        ("x.wav", b"RIFFnonsense", "damaged"),
        ("x.sigmf", b"nonsense" * 100, "damaged"),
        ("x.sigmf-data", b"12345678", "x.sigmf-meta is missing"),
        ("x.sigmf-meta", b"{", "not valid JSON"),
        ("x.sigmf-meta", b"[" * 100_000, "not valid JSON"),
        ("x.sigmf-meta", b"[]", "global"),
        ("x.sigmf-meta", b'{"global": {"core:datatype": "float"}}', "core:datatype"),
        ("x.sigmf-meta", b'{"global": {"core:datatype": "cu8", "core:num_channels": 2}}', "2 channels"),
        ("x.sigmf-meta", b'{"global": {"core:datatype": "cu8"}}', "x.sigmf-data is missing"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        open_recording(tmp_path / name)


def test_a_large_file_is_streamed(tmp_path):
    with (tmp_path / "x.cs8").open("wb") as file:
        file.truncate(100_000_000)
    tracemalloc.start()
    count = sum(len(piece) for piece, _ in open_recording(tmp_path / "x.cs8", 1e6).pieces())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 50_000_000 and peak < 10e6


@pytest.mark.parametrize("text", ["2.4M", "2400k", "2.4e6", " 2.4 MHz", "2.4m", "2400000", "2.4Msps", ".0024G"])
def test_rates_read_as_typed(text):
    assert parse_hertz(text) == 2.4e6


@pytest.mark.parametrize("text", ["", "2,4M", "nan", "1e999", "fast"])
def test_an_unclear_rate_is_refused(text):
    with pytest.raises(InputError, match=r"2\.4M"):
        parse_hertz(text)


@given(st.floats(1e3, 1e11))
def test_a_printed_frequency_reads_back(value):
    assert parse_hertz(format_hertz(value)) == pytest.approx(value, rel=1e-3)
