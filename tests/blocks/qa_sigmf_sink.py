import errno
import tempfile
import threading
from pathlib import Path
from unittest import mock

import numpy as np
import pmt
from gnuradio import amc, blocks, gr, gr_unittest

import sigmf_checks
import signals
from amclib.outputs import sigmf_recorder
from amclib.outputs.appending import AppendingFile
from flowgraphs import tag
from sigmf_checks import labels, validated

RATE, LENGTH = 1e6, 400_000
STEADY = signals.shifted(signals.psk(LENGTH, sps=20), -0.25)
LAST = signals.burst(signals.shifted(signals.psk(50_000, 2, 20), 0.1), LENGTH - 50_000, LENGTH)
BAND = signals.noisy(STEADY + LAST)


class qa_sigmf_sink(gr_unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.stem = Path(folder.name, "site é")

    def connect(self, source, **settings):
        self.top, self.reports, self.source = gr.top_block(), [], source
        self.scanner = amc.scanner(RATE, center_freq=1e8, report_interval=0.05)
        self.scanner.add_listener(self.reports.extend)
        self.sink = amc.sigmf_sink(str(self.stem), RATE, 1e8, **settings)
        self.addCleanup(self.sink.close)
        self.top.connect(source, self.scanner)
        if not settings.get("annotate_only"):
            self.top.connect(source, self.sink)
        self.top.msg_connect(self.scanner, "class", self.sink, "class")
        return self.top

    def test_the_stream_is_recorded_with_one_annotation_for_each_signal(self):
        self.connect(blocks.vector_source_c(BAND)).run()
        document, samples = validated(self.stem)
        np.testing.assert_array_equal(samples, BAND)
        self.assertEqual(labels(document), ["QPSK", "BPSK"])
        for each, centre, start in zip(document["annotations"], (-250e3, 100e3), (0, 350_000), strict=True):
            self.assertAlmostEqual(each["core:freq_lower_edge"], 1e8 + centre - 29e3, delta=4e3)
            self.assertAlmostEqual(each["core:freq_upper_edge"], 1e8 + centre + 29e3, delta=4e3)
            self.assertAlmostEqual(each["core:sample_start"], start, delta=1024)
            self.assertEqual(each["core:sample_start"] + each["core:sample_count"], LENGTH)
            self.assertAlmostEqual(each["amc:symbol_rate"], 50e3, delta=1e3)

    def test_a_retune_starts_a_capture_and_a_new_rate_another_recording(self):
        tags = [
            tag(0, "rx_time", pmt.make_tuple(pmt.from_uint64(1_700_000_000), pmt.from_double(0))),
            tag(100_000, "rx_freq", pmt.from_double(2e8)),
            tag(250_000, "rx_rate", pmt.from_double(2e6)),
        ]
        self.connect(blocks.vector_source_c(signals.noisy(STEADY), tags=tags)).run()
        (first, before), (second, after) = validated(self.stem), validated(f"{self.stem}-2")
        captures = [tuple(each.values()) for each in first["captures"] + second["captures"]]
        times = [f"2023-11-14T22:13:20.{fraction}0000Z" for fraction in ("00", "10", "25")]
        self.assertEqual(captures, list(zip((0, 100_000, 0), (1e8, 2e8, 2e8), times, strict=True)))
        self.assertEqual((len(before), len(after), second["global"]["core:sample_rate"]), (250_000, 150_000, 2e6))
        spans = [(a["core:sample_start"], a["core:sample_count"]) for a in first["annotations"] + second["annotations"]]
        self.assertEqual(spans, [(0, 100_000), (100_000, 150_000), (0, 150_000)])

    def test_an_existing_recording_keeps_its_annotations_and_gets_ours_once(self):
        own = {"core:sample_start": 9, "core:label": "mine", "core:comment": "kept"}
        sigmf_checks.save(self.stem, BAND, [own])
        for _ in range(2):
            self.connect(amc.recording_source(f"{self.stem}.sigmf-meta"), annotate_only=True).run()
        document, samples = validated(self.stem)
        self.assertEqual((labels(document), document["annotations"][1]), (["QPSK", "mine", "BPSK"], own))
        self.assertEqual((document["global"]["core:author"], len(samples)), ("Zoë", LENGTH))

    def test_a_second_run_goes_on_in_the_same_recording(self):
        self.connect(source := blocks.vector_source_c(BAND)).run()
        source.rewind()
        self.top.run()
        document, samples = validated(self.stem)
        self.assertEqual((len(samples), labels(document)), (2 * LENGTH, ["QPSK", "BPSK"] * 2))
        self.assertEqual(document["annotations"][2]["core:sample_start"], LENGTH)

    def test_a_full_disk_loses_counted_samples_and_the_stream_goes_on(self):
        append = AppendingFile.append

        def until_full(file, records):
            if file.size >= 8 * 100_000:
                raise OSError(errno.ENOSPC, "No space left on device")
            append(file, records)

        with mock.patch.object(AppendingFile, "append", until_full), self.assertLogs("amclib") as logs:
            self.connect(source := blocks.vector_source_c(BAND))
            source.set_max_noutput_items(10_000)
            self.top.run(10_000)
        document, samples = validated(self.stem)
        self.assertEqual((self.reports[-1].end_offset, labels(document)), (LENGTH, ["QPSK"]))
        self.assertEqual(self.sink.losses.counts["samples"] + len(samples), LENGTH)
        self.assertIn("No space left", logs.output[0])

    def test_a_stuck_disk_does_not_hold_a_live_stream_back(self):
        append, gate = AppendingFile.append, threading.Event()
        with (
            mock.patch.object(AppendingFile, "append", lambda *arguments: gate.wait(30) and append(*arguments)),
            mock.patch.object(sigmf_recorder, "_WAITING_BYTES", 8 * 50_000),
            self.assertLogs("amclib") as logs,
        ):
            self.connect(blocks.vector_source_c(BAND), live=True)
            self.scanner.add_listener(lambda reports: reports and reports[-1].end_offset == LENGTH and gate.set())
            self.top.run(10_000)
        self.assertTrue(gate.is_set() and "too slow" in logs.output[0])
        self.assertEqual(self.sink.losses.counts["samples"] + len(validated(self.stem)[1]), LENGTH)

    def test_no_recording_is_replaced_unasked(self):
        sigmf_checks.save(self.stem, BAND)
        wrong = [(self.stem, {}, "exists"), (self.stem / "a", {}, "no folder")]
        for path, settings, cause in [*wrong, (f"{self.stem}2", {"annotate_only": True}, "no such file")]:
            with self.assertRaisesRegex(ValueError, cause):
                amc.sigmf_sink(str(path), RATE, **settings)
        self.assertEqual(len(validated(self.stem)[1]), LENGTH)


if __name__ == "__main__":
    gr_unittest.run(qa_sigmf_sink)
