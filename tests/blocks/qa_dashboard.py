import os
import signal
import sys
import threading
from dataclasses import replace
from unittest import mock

import numpy as np
import pmt
from gnuradio import amc, blocks, gr, gr_unittest
from gnuradio.amc._pmt import pdus
from PyQt5 import sip
from PyQt5.QtCore import QPointF, Qt, QTimer
from PyQt5.QtTest import QTest
from PyQt5.QtWidgets import QApplication, QLabel, QWidget

import signals
from amcapp.streaming import window
from amclib.errors import InputError
from flowgraphs import paced, wait_until
from records import attribution, report, row

os.environ["QT_QPA_PLATFORM"] = "offscreen"
APPLICATION = QApplication.instance() or QApplication([])
PORTS = ("class", "attribution", "spectrum")
BAND = signals.noisy(
    0.2 * signals.shifted(signals.psk(800_000, sps=20), 0.2)
    + 0.1 * signals.shifted(signals.fsk(800_000, sps=40), -0.3),
    35,
)


def shown(condition):
    """Lets the widget's own timer bring it about."""
    wait_until(lambda: APPLICATION.processEvents() or condition())


class qa_dashboard(gr_unittest.TestCase):
    def setUp(self):
        self.top, self.view = gr.top_block(), amc.dashboard("test", history=2)
        self.panel = self.view.widget
        self.panel.resize(1200, 700)
        self.panel.show()
        self.addCleanup(self.panel.close)
        # PyQt aborts at an exception in a slot or in painting, unless there is a hook.
        hook = mock.patch.object(sys, "excepthook")
        self.addCleanup(hook.start().assert_not_called)
        self.addCleanup(hook.stop)

    def feed(self, block, *chain, ports=PORTS):
        self.blocks = [*chain, block]
        self.top.connect(*self.blocks)
        for port in ports:
            self.top.msg_connect(block, port, self.view, port)

    def post(self, port, *messages):
        for message in messages:
            self.view.to_basic_block()._post(pmt.intern(port), message)
        self.view.catch_up()
        self.panel.refresh()
        APPLICATION.processEvents()
        self.panel.repaint()

    def column(self, heading):
        table = self.panel.table
        index = [table.horizontalHeaderItem(n).text() for n in range(table.columnCount())].index(heading)
        return [table.item(number, index).text() for number in range(table.rowCount())]

    def pixel(self, hertz, seconds_ago):
        waterfall = self.panel.waterfall
        return waterfall.mapFromScene(waterfall.plot.vb.mapViewToScene(QPointF(hertz, seconds_ago)))

    def test_a_scanners_signals_are_boxed_listed_and_explained(self):
        self.feed(amc.scanner(1e6, center_freq=100e6, explain_rate=float("inf")), blocks.vector_source_c(BAND))
        self.top.run()
        waterfall, details = self.panel.waterfall, self.panel.details
        shown(lambda: len(waterfall.boxes.tags) == 2)
        self.assertEqual(self.column("Label"), ["CPFSK", "QPSK"])
        np.testing.assert_allclose(
            [float(text.split()[0]) for text in self.column("Frequency")], [99.7, 100.2], atol=4e-3
        )
        self.assertEqual({box.label for _, box in waterfall.boxes.tags}, {"CPFSK", "QPSK"})
        self.assertEqual(details.probabilities.likeliest[0][0], "QPSK")
        self.assertIn("four phase states", details.map.reading.text())
        points = details.map.constellation.points
        self.assertLess(np.mean(points**4).real / np.mean(abs(points) ** 4), -0.9)
        image = waterfall.grab().toImage()
        on, off = (image.pixelColor(self.pixel(hertz, 0.5)).lightness() for hertz in (100.2e6, 99.85e6))
        self.assertGreater(on, off + 30)

        QTest.mouseClick(waterfall.viewport(), Qt.LeftButton, pos=self.pixel(99.7e6, 0.5))
        self.assertTrue(details.title.text().startswith("CPFSK"))
        self.assertIn("two frequency states", details.map.reading.text())
        table = self.panel.table
        self.assertEqual(table.currentRow(), 0)
        QTest.mouseClick(table.viewport(), Qt.LeftButton, pos=table.visualItemRect(table.item(1, 0)).center())
        self.assertTrue(details.title.text().startswith("QPSK"))
        self.assertEqual(self.view.losses.total, 0)

    def test_a_classifier_is_shown_to_its_last_decision_without_a_waterfall(self):
        iq = signals.noisy(np.concatenate([signals.psk(4096 * 25, 2), signals.fsk(4096 * 25)]))
        self.feed(amc.classifier(4096 * 10), blocks.vector_source_c(iq), ports=PORTS[:2])
        self.top.run()
        shown(lambda: self.column("Seen (s)")[-1:] == ["2.5 to 5.0"])
        self.assertEqual(self.column("Label"), ["BPSK", "CPFSK"])
        self.assertFalse(self.panel.waterfall.isVisible())
        self.assertTrue(self.panel.details.map.isVisible())

    def test_a_closed_dashboard_lets_the_stream_go_on_and_paints_nothing(self):
        self.feed(amc.scanner(1e6), blocks.vector_source_c(BAND))
        self.panel.close()
        self.top.run()
        QTest.qWait(200)
        self.assertEqual((self.column("Label"), len(self.view.watch.snapshot().entries)), ([], 2))
        self.panel.show()
        shown(lambda: len(self.column("Label")) == 2)

    def test_the_selection_stays_with_its_emitter_while_rows_and_labels_change(self):
        self.post("class", pdus.class_pdu(report(0, 1, symbol_rate=4800.0)))
        swapped = report(1, 2, labels=("QPSK", "mine", "yours"))
        self.post("class", pdus.class_pdu(report(0, 9, signal_id=2, frequency=99.8e6)), pdus.class_pdu(swapped))
        self.assertEqual((self.panel.table.currentRow(), self.column("Measurements")), (1, ["", "4800 Bd"]))
        self.assertEqual([name for name, _ in self.panel.details.probabilities.likeliest], ["QPSK", "mine", "yours"])

    def test_a_label_that_looks_like_markup_stays_text(self):
        marked = report(0, 1, labels=("<h1>a&b</h1>", "FM"))
        self.post("class", pdus.class_pdu(marked))
        self.post("attribution", pdus.attribution_pdu(attribution(marked)))
        showing = [label for label in self.panel.findChildren(QLabel) if "<h1>a&b</h1>" in label.text()]
        self.assertEqual([label.textFormat() for label in showing], [Qt.PlainText] * 2)

    def test_zooming_keeps_a_signal_in_its_place(self):
        self.post("spectrum", *(pdus.spectrum_pdu(row(number, size=2048)) for number in range(50)))
        for low, high in ((99.5e6, 100.5e6), (100.19e6, 100.23e6)):
            self.panel.waterfall.plot.setXRange(low, high, padding=0)
            self.post("spectrum")
            image, (left, right) = self.panel.waterfall.grab().toImage(), (self.pixel(f, 1) for f in (low, high))
            line = [image.pixelColor(x, left.y()).lightness() for x in range(left.x() + 3, right.x() - 3)]
            found = low + (np.argmax(line) + 3) / (right.x() - left.x()) * (high - low)
            self.assertAlmostEqual(found, 100.2e6, delta=500 + (high - low) / 200)

    def test_bad_messages_are_counted_and_odd_values_are_drawn(self):
        good, nothing = report(0, 1), np.full(1024, np.nan, np.float32)
        with self.assertLogs("gnuradio.amc"):
            for port in PORTS:
                self.post(port, pmt.intern("hello"))
            self.post(
                "class", *(pdus.class_pdu(replace(good, **{k: np.nan})) for k in ("center_frequency", "bandwidth"))
            )
            self.post("spectrum", pdus.spectrum_pdu(replace(row(0), power_db=nothing[:0])))
        self.post("spectrum", pdus.spectrum_pdu(replace(row(0), power_db=nothing)))
        self.post("class", pdus.class_pdu(replace(good, probabilities=nothing[:2])))
        blank = replace(attribution(good), samples=np.zeros(4096, np.complex64), scores=np.zeros((2, 4096)))
        self.post("attribution", pdus.attribution_pdu(blank))
        self.assertEqual(self.column("Label"), ["QPSK"])
        self.assertIn("6 messages lost", self.panel.status.text())

    def test_it_wraps_like_a_stock_sink_and_refuses_what_would_abort(self):
        self.assertIs(sip.wrapinstance(self.view.qwidget(), QWidget), self.panel)
        self.assertRaisesRegex(InputError, "history", amc.dashboard, history=0)
        with mock.patch.object(QApplication, "instance", return_value=None):
            self.assertRaisesRegex(InputError, "QApplication", amc.dashboard)
        with mock.patch.dict(os.environ, clear=True), mock.patch.object(sys, "platform", "linux"):
            self.assertRaisesRegex(InputError, "DISPLAY", window.open_dashboard, "test")

    def test_closing_the_window_or_ctrl_c_ends_the_flowgraph(self):
        self.feed(amc.scanner(1e6), blocks.vector_source_c(BAND, True), paced(1e6))
        for end in (self.panel.close, lambda: signal.raise_signal(signal.SIGINT)):
            self.top.start()
            QTimer.singleShot(100, end)
            self.assertEqual(
                window.run_with_window(self.view, lambda: self.top.wait() or "ended", self.top.stop), "ended"
            )

    def test_the_window_outlasts_a_job_that_ends_but_not_one_that_fails(self):
        closed = threading.Event()
        QTimer.singleShot(200, lambda: (closed.set(), self.panel.close()))
        window.run_with_window(self.view, lambda: None, lambda: None)
        self.assertTrue(closed.is_set())
        self.assertRaises(ZeroDivisionError, window.run_with_window, self.view, lambda: 1 / 0, lambda: None)


if __name__ == "__main__":
    gr_unittest.run(qa_dashboard)
