"""Which signals a user wants to hear of."""

from collections.abc import Sequence
from dataclasses import dataclass

from amclib.errors import InputError, require_number
from amclib.labels import UNKNOWN, as_list, match_label
from amclib.records.report import Report
from amclib.units import parse_hertz


def parse_range(text: str) -> tuple[float, float]:
    """`433.8M:434M`, in Hz."""
    low, colon, high = text.partition(":")
    if not colon:
        raise InputError(f"{text!r} is not a range like 433.8M:434M")
    return parse_hertz(low), parse_hertz(high)


@dataclass(frozen=True)
class Filters:
    threshold_db: float = 0.0
    """The least `snr_db`. Zero lets through all that the detector finds."""
    ignore: Sequence[tuple[float, float]] = ()
    """Ranges of `center_frequency`. A signal in one is not even classified."""
    labels: Sequence[str] = ()
    """The only ones to report, in any spelling. Without any, all are."""
    min_confidence: float = 0.0

    def __post_init__(self) -> None:
        require_number("the threshold", self.threshold_db, 0, 200)
        require_number("the least confidence", self.min_confidence, 0, 1)
        try:
            ranges = [parse_range(one) if isinstance(one, str) else one for one in as_list(self.ignore)]
            ends = [sorted(require_number("a range's end", end) for end in one) for one in ranges]
            object.__setattr__(self, "ignore", tuple((low, high) for low, high in ends))
        except InputError:
            raise
        except (TypeError, ValueError) as error:
            raise InputError(f"the ranges to ignore must be pairs (low, high) in Hz, not {self.ignore!r}") from error
        object.__setattr__(self, "labels", tuple(map(str, as_list(self.labels))))

    def check_labels(self, known: Sequence[str]) -> None:
        for label in self.labels:
            if match_label(label, [*known, UNKNOWN]) is None:
                raise InputError(f"the model has no label {label!r}. It has {', '.join(known)} and {UNKNOWN}")

    def ignores(self, frequency: float) -> bool:
        return any(low <= frequency <= high for low, high in self.ignore)

    def is_too_weak(self, snr_db: float) -> bool:
        return self.threshold_db > 0 and snr_db < self.threshold_db

    def passes(self, report: Report) -> bool:
        return (
            report.confidence >= self.min_confidence
            and not (self.ignores(report.center_frequency) or self.is_too_weak(report.snr_db or 0))
            and (not self.labels or any(match_label(label, [report.label]) for label in self.labels))
        )
