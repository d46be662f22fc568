"""amc.scanner."""

from functools import partial
from typing import TYPE_CHECKING

from amclib.stream.report import Report, SpectrumRow

from . import pdus
from .reporting_block import ReportingBlock

if TYPE_CHECKING:
    from amclib.scan.scanner import BandScanner

_PORTS = ("class", "attribution", "signal", "spectrum")


class scanner(ReportingBlock):
    """Finds each signal in a band, tunes to it, and names its modulation every `report_interval` seconds."""

    engine: "BandScanner"

    def __init__(
        self,
        samp_rate: float,
        center_freq: float = 0,
        model: str = "",
        report_interval: float = 0.25,
        explain_rate: float = 5,
        explain_method: str = "auto",
        live: bool = False,
        device: str = "cpu",
        explain_label: str = "",
        explain_channels: str = "iq",
    ) -> None:
        from amclib.scan.scanner import BandScanner

        engine = partial(BandScanner, report_interval=report_interval)
        explain = {"rate": explain_rate, "method": explain_method, "label": explain_label, "channels": explain_channels}
        super().__init__("amc_scanner", engine, samp_rate, center_freq, model, live, device, explain, _PORTS)
        self.keep_signals = False
        """Whether listeners get each report's `signal`, as they do anyway while that port is connected."""

    def start(self) -> bool:
        super().start()
        self.engine.keep_signals = self.keep_signals or "signal" in self._relay.connected
        self.engine.on_spectrum = self._publish_spectrum if "spectrum" in self._relay.connected else None
        return True

    def _publish_reports(self, reports: list[Report]) -> None:
        super()._publish_reports(reports)
        if "signal" in self._relay.connected:
            self._relay.publish("signal", (pdus.signal_pdu(report) for report in reports if report.signal is not None))

    def _publish_spectrum(self, row: SpectrumRow) -> None:
        self._relay.publish("spectrum", [pdus.spectrum_pdu(row)])
