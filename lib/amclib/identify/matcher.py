"""The one matcher: measured parameters propose modes of the catalogue, and a test on the samples confirms one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from amclib.dsp.envelope import averaged, on_air, ripple, steps
from amclib.identify.catalogue import Catalogue
from amclib.identify.excerpt import Excerpt
from amclib.identify.methods import METHODS
from amclib.identify.mode import Mode, admits
from amclib.records.wording import phrases

_TIGHT = 0.8  # of a signal's bandwidth. `fetch` keeps half as much again, so this filters out more noise.
_LEAST_SAMPLES = 128
_PROBED_CYCLES = 1500


@dataclass(frozen=True)
class Signal:
    """What is known of an emitter, in Hz and seconds."""

    family: str
    bandwidth: float
    snr_db: float
    measurements: Mapping[str, float | None]
    fetch: Callable[[float, float], tuple[np.ndarray, float]]
    """From seconds and a bandwidth, gives the latest samples, filtered to 1.5 times that bandwidth, and their rate."""
    frequency: float | None = None
    burst_period: float | None = None
    burst_duration: float | None = None


class Identification(NamedTuple):
    system: str
    evidence: str
    decoders: str


def identify(catalogue: Catalogue, signal: Signal) -> Identification | None:
    """The first mode, in the catalogue's order, that the signal is sure to be. Samples are fetched only for a test."""
    known = vars(signal) | dict(signal.measurements)
    proposed = [mode for mode in catalogue.by_family.get(signal.family, ()) if _is_proposed(mode, known)]
    if signal.family == "fm" and any(mode.test for mode in proposed) and _is_speech(signal):
        proposed = [mode for mode in proposed if not mode.test]
    excerpts: dict[float, Excerpt] = {}
    for mode in proposed:
        shown, found = {key: signal.measurements.get(key) for key in mode.limits}, None
        if mode.test:
            if mode.filter not in excerpts:
                seconds = max(other.seconds for other in proposed if other.test and other.filter == mode.filter)
                width = mode.filter or _TIGHT * signal.bandwidth
                excerpts[mode.filter] = Excerpt(*signal.fetch(seconds, width), width)
            if not (found := _tested(excerpts[mode.filter], mode, shown)):
                continue
        evidence = filter(None, [", ".join(phrases(shown)), found])
        return Identification(mode.system, "; ".join(evidence) or "the timing of its bursts", ", ".join(mode.decoders))
    return None


def _is_proposed(mode: Mode, known: Mapping[str, float | None]) -> bool:
    """No known value may contradict the mode. Without a test to follow, all that it lists must be known."""
    for key, ranges in mode.limits.items():
        if not (value := known.get(key)):
            if not mode.test:
                return False
        elif not admits(ranges, value) and not (key == "symbol_rate" and _may_be_misread(mode, value)):
            return False
    return True


def _is_speech(signal: Signal) -> bool:
    """Spares the commonest signal the tests. Data stays near its peak deviation, while speech is peaky or silent."""
    samples, rate = signal.fetch(_PROBED_CYCLES / signal.bandwidth, signal.bandwidth)
    if ripple(samples) > 0.4 or (on := on_air(samples)[1:]).sum() < _LEAST_SAMPLES:
        return False
    cycles = rate / signal.bandwidth
    frequency = np.angle(averaged(steps(samples), cycles))[on] * cycles / (2 * np.pi)
    squares = np.square(frequency - frequency.mean())
    return bool(squares.mean() < 0.06**2 or np.square(squares).mean() > 2.7 * squares.mean() ** 2)


def _may_be_misread(mode: Mode, symbol_rate: float) -> bool:
    """A preamble of pairs halves a measured rate, half stop bits move it, and a tone's cycles pass for symbols."""
    if mode.subcarrier:
        return symbol_rate < 2.75 * mode.subcarrier
    factors = [2.0] * bool(mode.preamble) + [7.5 / 7, 7.5 / 8] * (mode.test == "start-stop")
    return mode.modulation == "ask" or any(admits(mode.limits["symbol_rate"], each * symbol_rate) for each in factors)


def _tested(excerpt: Excerpt, mode: Mode, shown: dict[str, float | None]) -> str | None:
    """Tries the mode's stated rates that fit, and the measured one if a clock is far off. Notes the rate in `shown`."""
    run, (key, *_) = METHODS[mode.test]
    ranges, measured = mode.limits.get(key, ((0.0, 0.0),)), shown.get(key) or 0.0
    fitting = [each for each in ranges if measured and admits((each,), measured)]
    values = [(low + high) / 2 for low, high in fitting or ranges]
    values += [measured] if fitting and abs(measured - values[0]) > 5e-4 * measured else []
    for value in values if len(excerpt.samples) >= _LEAST_SAMPLES else ():
        if value < excerpt.rate and (found := run(excerpt, mode, value)):
            shown[key] = value
            return found
    return None
