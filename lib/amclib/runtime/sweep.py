"""Where to tune a radio: a little off one frequency, or in steps across a range."""

import math
from dataclasses import dataclass

from amclib.errors import InputError

MAX_STEPS = 100_000
FLAT, _STEP = 0.85, 0.75  # of the sample rate: a receiver's decimation filter rolls off near the edges
_MOST_OFFSET = 250e3


def dc_offset(sample_rate: float) -> float:
    """Far enough to keep a broadcast FM station off the DC offset at the centre, where the band is wide enough."""
    return min(sample_rate / 8, _MOST_OFFSET)


@dataclass(frozen=True)
class Sweep:
    low: float
    high: float
    dwell: float = 0.5
    """Seconds at each step."""
    passes: int | None = None
    """None goes on for ever."""

    @property
    def margin(self) -> float:
        """A station on the very end of the range may be measured just outside it."""
        return min((self.high - self.low) / 100, 25e3) + 1e-5 * self.high

    def centres(self, sample_rate: float, bandwidth: float = math.inf) -> list[float]:
        """Every frequency of the range lies within the analogue filter's `bandwidth` at one of them."""
        passband = min(FLAT * sample_rate, bandwidth)
        steps = max(math.ceil((self.high - self.low) / (passband * _STEP / FLAT)), 1)
        if steps > MAX_STEPS:
            raise InputError(f"that range takes {steps} steps at this sample rate, and the most is {MAX_STEPS}")
        width = (self.high - self.low) / steps
        # People choose ranges around their signals, so the DC offset is kept off the middle of each step too.
        shift = min(dc_offset(sample_rate), (passband - width) / 2)
        return [round(self.low + (step + 0.5) * width + shift) for step in range(steps)]
