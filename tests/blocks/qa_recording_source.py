"""amc.recording_source on what GNU Radio's own File Meta Sink writes."""

import tempfile
from pathlib import Path

import numpy as np
import pmt
from gnuradio import amc, blocks, gr, gr_unittest

from amclib import InputError

IQ = (np.arange(1000) * (1 + 2j)).astype(np.complex64)


def tag(offset, key, value):
    return gr.python_to_tag({"offset": offset, "key": pmt.intern(key), "value": value, "srcid": pmt.PMT_F})


def play(path, **settings):
    top, source, sink = gr.top_block(), amc.recording_source(str(path), **settings), blocks.vector_sink_c()
    top.connect(source, sink)
    top.run()
    return np.array(sink.data()), {(t.offset, str(t.key)): pmt.to_python(t.value) for t in sink.tags()}


class qa_recording_source(gr_unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = Path(folder.name, "à 1.cfile")

    def record(self, detached):
        tags = [
            tag(0, "rx_time", pmt.make_tuple(pmt.from_uint64(86_400), pmt.from_double(0.5))),
            tag(0, "rx_freq", pmt.from_double(1e8)),
            tag(500, "rx_freq", pmt.from_double(2e8)),
            tag(700, "rx_rate", pmt.from_double(2e3)),
        ]
        top = gr.top_block()
        sink = blocks.file_meta_sink(
            8, str(self.path), 1e3, 1, blocks.GR_FILE_FLOAT, True, 130, pmt.make_dict(), detached
        )
        top.connect(blocks.vector_source_c(IQ, tags=tags), sink)
        top.run()
        sink.close()
        return self.path.with_name(self.path.name + ".hdr") if detached else self.path

    def test_headers_become_tags(self):
        for detached in (False, True):
            for path in {self.record(detached), self.path}:
                samples, tags = play(path)
                np.testing.assert_array_equal(samples, IQ)
                self.assertEqual([tags[n, "rx_freq"] for n in (0, 500, 700)], [1e8, 2e8, 2e8])
                self.assertEqual([tags[n, "rx_rate"] for n in (0, 500, 700)], [1e3, 1e3, 2e3])
                self.assertEqual(
                    {key: value for key, value in tags.items() if "rx_time" in key}, {(0, "rx_time"): (86_400, 0.5)}
                )

    def test_a_header_that_claims_no_bytes_loses_nothing(self):
        for detached, find in [(False, bytes.index), (False, bytes.rindex), (True, bytes.rindex)]:
            headers = self.record(detached)
            data = headers.read_bytes()
            at = find(data, b"bytes\x0b") + 6
            headers.write_bytes(data[:at] + bytes(8) + data[at + 8 :])
            np.testing.assert_array_equal(play(self.path)[0], IQ)

    def test_a_stretch_starts_with_the_tuning_and_the_time_that_hold_there(self):
        samples, tags = play(self.record(False), start=0.55, duration=0.1)
        np.testing.assert_array_equal(samples, IQ[550:650])
        self.assertEqual(tags[0, "rx_freq"], 2e8)
        self.assertAlmostEqual(sum(tags[0, "rx_time"]), 86_401.05, 6)

    def test_a_damaged_header_is_refused(self):
        self.path.write_bytes(self.record(False).read_bytes().replace(b"cplx", b"xxxx"))
        with self.assertRaisesRegex(InputError, "damaged"):
            play(self.path)


if __name__ == "__main__":
    gr_unittest.run(qa_recording_source)
