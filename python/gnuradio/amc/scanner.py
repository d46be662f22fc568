"""amc.scanner."""

from functools import partial

from .reporting_block import ReportingBlock


class scanner(ReportingBlock):
    """Finds each signal in a band, tunes to it, and names its modulation every `report_interval` seconds."""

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
        super().__init__("amc_scanner", engine, samp_rate, center_freq, model, live, device, **explain)
