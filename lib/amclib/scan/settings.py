"""What a scan is told to do. Each block is surveyed with the settings that held when it was fed."""

from dataclasses import dataclass

from amclib.models.model import Model
from amclib.scan.filters import Filters


@dataclass(frozen=True)
class Settings:
    model: Model
    report_interval: float
    filters: Filters
    keep_signals: bool = False
    signal_margin: float = 0.0
    least_signal_rate: float = 0.0
