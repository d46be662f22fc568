import math

import pmt
from gnuradio import amc, gr_unittest

import signals
from flowgraphs import play, tag

RATE = 1e6
STEADY = signals.shifted(signals.psk(200_000, sps=20), -0.25)
BAND = signals.noisy(STEADY + signals.burst(signals.shifted(signals.fsk(50_000, 2, 50), 0.1), 150_000, 200_000), 15)


class qa_scanner(gr_unittest.TestCase):
    def test_each_signal_is_reported_and_explained_to_the_end(self):
        classes, maps = play(amc.scanner(RATE, center_freq=1e8, explain_rate=math.inf), BAND)
        last = {pdu["label"]: pdu for pdu in classes}
        self.assertEqual({label: pdu["end_offset"] for label, pdu in last.items()}, {"QPSK": 200_000, "CPFSK": 200_000})
        self.assertAlmostEqual(last["QPSK"]["center_frequency"], 1e8 - 250e3, delta=2e3)
        self.assertAlmostEqual(last["CPFSK"]["relative_frequency"], 100e3, delta=8e3)
        self.assertEqual((len({pdu["signal_id"] for pdu in classes}), len(maps)), (2, len(classes)))
        readings = {pdu["label"]: pdu["reading"] for pdu in maps}
        self.assertEqual(readings["CPFSK"], "constant envelope, two frequency states")

    def test_a_replay_in_other_buffers_gives_the_same_pdus(self):
        first, second = (play(amc.scanner(RATE), BAND, chunk=chunk)[0] for chunk in (None, 999))
        self.assertEqual(str(first), str(second))

    def test_no_report_spans_a_retune(self):
        classes, _ = play(amc.scanner(RATE), signals.noisy(STEADY), [tag(90_001, "rx_freq", pmt.from_double(1e9))])
        for pdu in classes:
            after = pdu["start_offset"] >= 90_001
            self.assertEqual((pdu["end_offset"] > 90_001, pdu["center_frequency"] > 0), (after, after))
        self.assertEqual(len({pdu["signal_id"] for pdu in classes}), 2)

    def test_an_empty_stream_ends(self):
        self.assertEqual(play(amc.scanner(RATE), []), [[], []])

    def test_a_wrong_interval_fails_in_the_constructor(self):
        with self.assertRaisesRegex(ValueError, "report_interval"):
            amc.scanner(RATE, report_interval=0)


if __name__ == "__main__":
    gr_unittest.run(qa_scanner)
