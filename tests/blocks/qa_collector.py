import json
import tempfile
from pathlib import Path

import numpy as np
import pmt
import sigmf
from gnuradio import amc, blocks, gr, gr_unittest

import signals
from amclib import InputError
from flowgraphs import tag

RATE, COUNT = 1e6, 1 << 19
BAND = signals.noisy(
    signals.shifted(signals.psk(COUNT, sps=20), 0.2) + signals.shifted(signals.fsk(COUNT, sps=30), -0.3)
)


class qa_collector(gr_unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name, "a b é")

    def collect(self, block=None, port="signal", iq=BAND, **settings):
        top, collector = gr.top_block(), amc.collector(str(self.folder), **settings)
        block = block or amc.scanner(RATE, center_freq=100e6, report_interval=0.1)
        time = tag(0, "rx_time", pmt.make_tuple(pmt.from_uint64(1_700_000_000), pmt.from_double(0)))
        top.connect(blocks.vector_source_c(iq, tags=[time]), block)
        top.msg_connect(block, port, collector, port)
        top.run()
        self.assertEqual(collector.losses.total, 0)
        return [json.loads(meta.read_text()) for meta in sorted(self.folder.glob("*.sigmf-meta"))]

    def test_signals_that_it_is_sure_of_are_left(self):
        self.assertEqual(self.collect(max_confidence=0.5), [])

    def test_a_recording_has_frequency_time_and_guess(self):
        saved = self.collect(max_confidence=1)
        found = {
            (each["annotations"][0]["amc:guess"], round(each["captures"][0]["core:frequency"], -5)) for each in saved
        }
        self.assertEqual(found, {("QPSK", 100.2e6), ("CPFSK", 99.7e6)})
        self.assertTrue(all(each["captures"][0]["core:datetime"].startswith("2023-11-14T22:13:20") for each in saved))
        sigmf.fromfile(next(self.folder.glob("*.sigmf-meta"))).validate()

    def test_it_takes_ever_fewer_of_one_emitter_across_runs(self):
        def run():
            block = amc.classifier(RATE, windows=1, explain_rate=np.inf, explain_method="saliency")
            return len(self.collect(block, "attribution", signals.noisy(signals.psk(60 * 128)), max_confidence=1))

        self.assertEqual(run(), 16 + 4)
        self.assertEqual(run(), 16 + 4 + 6)

    def test_it_stops_at_its_budget_and_says_so(self):
        with self.assertLogs("amclib", "WARNING") as logged:
            self.assertTrue(self.collect(max_confidence=1, budget_mb=0.5))
        self.assertEqual(sum("budget" in line for line in logged.output), 1)
        self.assertLessEqual(sum(file.stat().st_size for file in self.folder.iterdir()), 500_000)

    def test_wrong_settings_are_named(self):
        self.assertRaisesRegex(InputError, "max_confidence", amc.collector, self.folder, max_confidence=80)
        self.assertRaisesRegex(InputError, "folder", amc.collector, __file__)


if __name__ == "__main__":
    gr_unittest.run(qa_collector)
