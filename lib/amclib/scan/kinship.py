"""Whether two bands hold one transmitter, from how they change together sample by sample.

A spectrogram's frames are too coarse to show this for fast keying, and too few in a short packet.
"""

import numpy as np

from amclib.dsp.bands import Band
from amclib.dsp.envelope import averaged, on_air, power_of, ripple
from amclib.dsp.tuner import Tuner

_MOST_CYCLES = 1 << 13
_SIGMAS = 4.5


def take_turns(tuner: Tuner, first: Band, second: Band) -> bool:
    """As the tones of FSK do, each of which looks like on-off keying by itself."""
    scale = Band(0, max(first.width, second.width))
    one, other = (abs(tuner.tune_at(band, scale)) for band in (first, second))
    if not (one.any() and other.any()):
        return False
    total = averaged(np.square(one) + np.square(other), 33)
    on = total > 0.3 * np.average(total, weights=total + 1e-35)
    leads = np.count_nonzero(np.diff(averaged(one / one.max() - other / other.max(), 5)[on] > 0))
    if leads < 6 or _correlation(one[on], other[on]) > -max(0.3, _chance(on.sum())):
        return False
    # One burst that ends as another starts does so in only one part of the excerpt.
    parts = zip(np.array_split(one[on], 4), np.array_split(other[on], 4), strict=True)
    return sum(_correlation(*pair) < -0.2 for pair in parts) >= 3


def evens_out(tuner: Tuner, part: Band, whole: Band) -> bool:
    """Whether the rest of the `whole` band makes its envelope constant. An independent signal only adds ripple."""
    scale = Band(0, whole.width / 2)
    if ripple(together := tuner.tune_at(whole, scale)) > 0.3:
        return False
    own, peak = tuner.tune_at(part, scale, whole.centre), abs(together).max()
    on = on_air(together / peak, 0)
    total, one, rest = (power_of(samples[on] / peak) for samples in (together, own, together - own))
    if_independent = one.var() + rest.var() + 2 * one.mean() * rest.mean()
    return bool(one.std() > one.mean() / 2 and 2.5 * total.var() < if_independent)


def cancels(tuner: Tuner, part: Band, whole: Band) -> bool:
    """Whether the rest of the `whole` band often wipes its `part` out, as the sidebands of keying do its carrier."""
    scale = Band(0, whole.width / 2)
    own, total = (averaged(power_of(tuner.tune_at(band, scale, whole.centre)), 3) for band in (part, whole))
    return bool(np.mean((total < 0.1 * own.mean()) & (own > 0.4 * own.mean())) > 0.17)


def has_twin(tuner: Tuner, weak: Band, strong: Band, floor: np.ndarray) -> bool:
    """Whether as much lies on the strong one's other side, since sidelobes come in pairs."""
    centre = (2 * strong.centre - weak.centre + 0.5) % 1 - 0.5
    own, twin = (
        tuner.density(Band(middle - weak.width / 2, middle + weak.width / 2))[1].mean()
        - len(floor) * floor[int((middle + 0.5) * len(floor)) % len(floor)]
        for middle in (weak.centre, centre)
    )
    return bool(own / 2 < twin < 2 * own)


def follows(tuner: Tuner, weak: Band, strong: Band, least: float) -> bool:
    """Whether the weak one's power goes with the strong one's level, steps or frequency, as splatter's does."""
    if tuner.count * strong.width > 8 * _MOST_CYCLES:
        strong = Band(*(strong.centre + side * 4 * _MOST_CYCLES / tuner.count for side in (-1, 1)))
    cause, effect = tuner.tune_at(strong, strong), abs(tuner.tune_at(weak, weak))
    count = min(len(cause), len(effect))
    if count < 32:
        return False
    steps = np.diff(cause, append=cause[-1])
    turning = (cause.conj() * steps).imag
    traits = [power_of(cause), power_of(steps), turning, power_of(np.diff(steps, prepend=steps[0]))]
    # Two signals that merely start or end in the excerpt go together too, but only slowly.
    fast_effect, *fast_traits = (_fast_part(_shrunk(values, count)) for values in (effect, *traits))
    return max(abs(_correlation(fast_effect, trait)) for trait in fast_traits) > max(least, _chance(count))


def _shrunk(values: np.ndarray, count: int) -> np.ndarray:
    area = np.concatenate([[0], np.cumsum(values, dtype=np.float64)])
    return np.diff(np.interp(np.linspace(0, len(values), count + 1), np.arange(len(area)), area))


def _fast_part(values: np.ndarray) -> np.ndarray:
    """Without the ends, where the excerpt itself switches everything on and off."""
    fast: np.ndarray = (values - averaged(values, 33))[8:-8]
    return fast


def _chance(samples: int) -> float:
    """A correlation that independent signals hardly ever reach. Tuned samples are a quarter independent."""
    return _SIGMAS * 2 / max(samples, 1) ** 0.5


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    first, second = first - first.mean(dtype=np.float64), second - second.mean(dtype=np.float64)
    return float(np.mean(first * second, dtype=np.float64) / (float(first.std()) * float(second.std()) + 1e-300))
