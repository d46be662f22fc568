"""Through GNU Radio's real Soapy source."""

import time
from unittest import mock

import numpy as np
import pmt
from gnuradio import amc, blocks, gr, gr_unittest, soapy

import signals
from flowgraphs import tag, wait_until
from radios import FakeRadio

RATE, AIR = 250e3, 100e6
STATION = signals.noisy(0.1 * signals.psk(120_000, sps=12), 40)


class qa_radio(gr_unittest.TestCase):
    def start(self, source, centre, seconds=None, block=amc.scanner, **settings):
        self.top, self.source, self.reports = gr.top_block(), source, []
        self.block = block(RATE, center_freq=centre, live=True, **settings)
        self.block.add_listener(self.reports.extend)
        limit = [blocks.head(gr.sizeof_gr_complex, round(seconds * RATE))] if seconds else []
        self.top.connect(source, *limit, self.block)
        self.top.start()
        self.addCleanup(self.top.wait)
        self.addCleanup(self.top.stop)

    def stock(self, radio):
        source = soapy.source(radio.device, "fc32", 1, "", "", [""], [""])
        source.set_sample_rate(0, RATE)
        source.set_frequency(0, AIR)
        return source

    def assert_heard_at_its_frequency(self):
        self.assertTrue(self.reports)
        np.testing.assert_allclose([report.center_frequency for report in self.reports], AIR, atol=2e3)

    def test_a_radio_is_tuned_off_the_signal_and_its_error_is_corrected(self):
        radio = FakeRadio(STATION, air=AIR, ppm=100)
        opened = amc.open_source(
            radio.name, RATE, AIR, gain=30, ppm=100, settings={"Antenna": "LOOP", "biastee": "true"}
        )
        self.start(opened.block, opened.center_freq, 0.3)
        self.top.wait()
        self.assert_heard_at_its_frequency()
        self.assertLess(self.reports[0].relative_frequency, -25e3)
        self.assertEqual([radio.told[key] for key in ("TUNER", "antenna", "biastee")], ["30.000000", "LOOP", "true"])
        self.assertAlmostEqual(self.reports[0].start_time, float(radio.told["started"]), delta=0.25)

    def test_an_overflow_is_counted_cuts_the_decision_and_moves_the_clock(self):
        for is_stock in (True, False):
            radio = FakeRadio(STATION, fault="overflow", at=0.1, lasting=0.7)
            source = self.stock(radio) if is_stock else amc.open_source(radio.name, RATE, AIR).block
            with self.subTest(is_stock=is_stock), self.assertLogs("gnuradio.amc") as logs:
                self.start(source, AIR, 0.3, amc.classifier, windows=100)
                self.top.wait()
                lateness = {r.start_offset: r.start_time - r.start_offset / RATE for r in self.reports}
                gap_at = next(offset for offset, late in lateness.items() if late > lateness[0] + 0.35)
                self.assertNotEqual(gap_at % 12_800, 0)
                self.assertAlmostEqual(lateness[gap_at] - lateness[0], 0.7, delta=0.25)
                self.assertAlmostEqual(self.block.missed_samples / RATE, 0.7, delta=0.25)
                self.assertIn("overflowed", logs.output[0])

    def test_a_stall_loses_nothing_and_leaves_the_clock_alone(self):
        opened = amc.open_source(FakeRadio(STATION, fault="stall", at=0.1, lasting=0.4).name, RATE, AIR)
        self.start(opened.block, opened.center_freq, 0.6, amc.classifier)
        self.top.wait()
        lateness = [report.start_time - report.start_offset / RATE for report in self.reports]
        self.assertLess(np.ptp(lateness), 1e-4)
        self.assertEqual((self.block.losses.total, self.reports[-1].end_offset), (0, 149_888))

    def test_frequencies_stay_right_through_a_retune_by_setter_command_or_tag(self):
        def by_setter(frequency):
            self.source.set_frequency(0, frequency)
            self.block.set_center_freq(frequency)

        def by_command(frequency):
            for block in (self.source, self.block):
                block.to_basic_block()._post(pmt.intern("cmd"), pmt.to_pmt({"freq": frequency}))

        radio = FakeRadio(STATION, air=AIR)
        for retune in (by_setter, by_command, lambda frequency: self.source.set_center_freq(frequency)):
            is_stock = retune in (by_setter, by_command)
            source = self.stock(radio) if is_stock else amc.open_source(radio.name, RATE, AIR, offset=-6e4).block
            if is_stock:
                source.set_frequency(0, AIR - 6e4)
            self.start(source, AIR - 6e4, report_interval=0.1)
            wait_until(lambda: self.reports)
            retune(AIR + 6e4)
            wait_until(lambda: self.reports[-1].relative_frequency < 0)
            self.top.stop()
            self.top.wait()
            self.assert_heard_at_its_frequency()
            self.assertAlmostEqual(self.reports[-1].start_time, time.time(), delta=1)

    def test_the_tag_of_a_newer_soapy_is_known_to_come_early(self):
        """In GNU Radio 3.10.12 it is on the buffer that was being read at the retune."""
        iq = np.concatenate([STATION[:58_000], signals.shifted(STATION, -0.2)])
        early = [tag(50_000, "rx_rate", pmt.from_double(RATE)), tag(50_000, "rx_freq", pmt.from_double(AIR + 5e4))]
        self.start(blocks.vector_source_c(iq, tags=early), AIR, 0.7)
        self.top.wait()
        self.assert_heard_at_its_frequency()
        self.assertLess(self.reports[-1].relative_frequency, 0)

    def test_times_and_bandwidths_stay_right_through_a_change_of_rate(self):
        self.start(source := self.stock(FakeRadio(signals.shifted(STATION, 0.2))), AIR, report_interval=0.1)
        wait_until(lambda: self.reports)
        source.set_sample_rate(0, 2 * RATE)
        self.block.set_samp_rate(2 * RATE)
        wait_until(lambda: self.reports[-1].sample_rate == 2 * RATE)
        self.assertAlmostEqual(self.reports[-1].start_time, time.time(), delta=1)
        np.testing.assert_allclose([report.bandwidth / report.sample_rate for report in self.reports], 0.098, rtol=0.1)

    def test_a_radio_that_lacks_the_usual_rate_gets_its_nearest(self):
        for settings, rate in (({}, 2.4e6), ({"only_rate": 2.5e6}, 2.5e6)):
            self.assertEqual(amc.open_source(FakeRadio(STATION, **settings).name, freq=AIR).samp_rate, rate)

    def test_what_a_radio_cannot_do_fails_at_once(self):
        name = FakeRadio(STATION).name
        for source, settings, cause in [
            (name, {"freq": 5e9}, "tunes from 24.0 MHz to 1.8 GHz"),
            (name, {"gain": 99}, "gain .* from 0 to 50"),
            (name, {"rate": 9e6}, "rate"),
            (name, {"settings": {"lna": "3"}}, "no setting 'lna'. It has antenna, bandwidth, TUNER, biastee"),
            ("soapy:driver=amctest", {}, "plugged in"),
        ]:
            with self.assertRaisesRegex(ValueError, cause):
                amc.open_source(source, **{"freq": AIR, **settings})

    def test_soapy_is_never_left_to_search_for_a_radio(self):
        with mock.patch.object(soapy, "source") as search:
            for source in ("soapy:", "soapy:serial=1", "soapy:driver=", "soapy:driver= ,serial=1"):
                with self.assertRaisesRegex(ValueError, "name the radio's driver"):
                    amc.open_source(source, freq=AIR)
        search.assert_not_called()


if __name__ == "__main__":
    gr_unittest.run(qa_radio)
