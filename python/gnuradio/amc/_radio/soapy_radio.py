"""A Soapy radio whose tags can be trusted."""

import math
import re
import time
from collections.abc import Iterator, Mapping
from itertools import chain, cycle, repeat

import numpy as np
import pmt
from gnuradio import gr

from amclib.errors import InputError, first_line, require_number, require_rate
from amclib.records.tuning import Tuning
from amclib.runtime.sweep import Sweep, dc_offset
from amclib.units import format_hertz, parse_hertz

from .._pmt import tags
from .._runtime.lifetime import KeptByFlowgraph
from .._runtime.log import log
from .._runtime.stream_block import WORK_DONE
from .._runtime.tuning_tracker import TuningTracker

_BUFFER_SECONDS = 0.25  # a source learns that its readers have ended only once it has filled this
_MOST_AT_ONCE = 1 << 16
_USUAL_RATE = 2.4e6
_STREAM_ARGUMENTS = {"rtlsdr": "bufflen=32768,buffers=64"}  # its own buffer would hold a burst back for up to 55 ms
_LOCK_SECONDS = 0.02  # for the oscillator, after a retune
_DRIVER_BUFFERS = 2  # one that was being filled at the retune, and one on its way


class Radio(gr.hier_block2):
    """Soapy's source tags no retune, and its times count from the radio's start. Here every retune, overflow and step
    of a sweep has `rx_freq`, `rx_rate` and `rx_time` by the host's clock, and samples of no sure tuning are left out.

    `device` is such as `driver=rtlsdr`. Without `samp_rate`, it gets its nearest to 2.4 MS/s. `ppm` is the oscillator's
    error, with the sign that rtl_sdr uses. `settings` may hold `antenna`, `bandwidth`, the name of a gain stage, or a
    setting of the driver. It is tuned `offset` Hz above one frequency, by default enough to clear the DC spike.
    """

    def __init__(
        self,
        device: str,
        samp_rate: float | None,
        tuning: float | Sweep,
        gain: float | None = None,
        ppm: float = 0,
        settings: Mapping[str, str] | None = None,
        offset: float | None = None,
    ) -> None:
        super().__init__("amc_radio", gr.io_signature(0, 0, 0), gr.io_signature(1, 1, gr.sizeof_gr_complex))
        samp_rate = None if samp_rate is None else require_rate("the sample rate", samp_rate)
        scale = 1 + require_number("ppm", ppm, -1e3, 1e3) / 1e6
        self.soapy = _open(device)
        try:
            self.soapy.set_sample_rate(0, samp_rate or _usual_rate(self.soapy))
            self.samp_rate: float = self.soapy.get_sample_rate(0)  # a radio rounds it to what it can do
            if not isinstance(tuning, Sweep):
                most, offset = self.samp_rate / 2, dc_offset(self.samp_rate) if offset is None else offset
                tuning = require_number("the frequency", tuning, 0) + require_number("the offset", offset, -most, most)
            _set_gain(self.soapy, gain, settings or {})
            for key, value in (settings or {}).items():
                _apply(self.soapy, key, value)
            self._front = _Front(self.soapy, self.samp_rate, tuning, scale)
        except Exception as error:  # each driver has exceptions of its own
            raise InputError(f"soapy:{device}: {first_line(error)}") from error
        self.soapy.set_min_output_buffer(0, math.ceil(_BUFFER_SECONDS * self.samp_rate))
        self.connect(self.soapy, self._front, self)

    @property
    def center_freq(self) -> float:
        return self._front.tuning.center_frequency

    @property
    def error(self) -> Exception | None:
        return self._front.error

    @property
    def silent_seconds(self) -> float:
        """Since the radio last sent samples."""
        return time.monotonic() - self._front.heard_at

    def set_center_freq(self, center_freq: float) -> None:
        self._front.wanted = self._front.checked(require_number("the frequency", center_freq, 0))


def _open(device: str) -> gr.basic_block:
    from gnuradio import soapy

    # Without a driver, Soapy asks every one, and some search the network.
    if not (driver := re.search(r"(?:^|,)\s*driver\s*=\s*(\w+)", device)):
        raise InputError(f"soapy:{device}: name the radio's driver, as in soapy:driver=rtlsdr")
    try:
        return soapy.source(device, "fc32", 1, "", _STREAM_ARGUMENTS.get(driver[1], ""), [""], [""])
    except Exception as error:
        hint = "Is it plugged in, and its Soapy driver installed? `gr-amc doctor` checks."
        raise InputError(f"soapy:{device}: {first_line(error).rstrip('.!')}. {hint}") from error


def _usual_rate(radio: gr.basic_block) -> float:
    nearest = (min(max(_USUAL_RATE, span.minimum()), span.maximum()) for span in radio.get_sample_rate_range(0))
    return float(min(nearest, key=lambda rate: abs(rate - _USUAL_RATE), default=_USUAL_RATE))


def _set_gain(radio: gr.basic_block, gain: float | None, settings: Mapping[str, str]) -> None:
    by_stage = {key.lower() for key in settings} & {stage.lower() for stage in radio.list_gains(0)}
    if radio.has_gain_mode(0):
        radio.set_gain_mode(0, gain is None and not by_stage)
    if gain is not None:
        limits = radio.get_gain_range(0)  # outside them, Soapy only logs
        radio.set_gain(0, require_number("the gain", gain, limits.minimum(), limits.maximum()))


def _apply(radio: gr.basic_block, key: str, value: str) -> None:
    def set_stage(stage: str) -> None:
        limits = radio.get_gain_range(0, stage)
        radio.set_gain(0, stage, require_number(stage, float(value), limits.minimum(), limits.maximum()))

    setters = {
        "antenna": lambda _: radio.set_antenna(0, value),
        "bandwidth": lambda _: radio.set_bandwidth(0, parse_hertz(value)),
        **dict.fromkeys(radio.list_gains(0), set_stage),
        **{info.key: lambda name: radio.write_setting(name, value) for info in radio.get_setting_info()},
        **{info.key: lambda name: radio.write_setting(0, name, value) for info in radio.get_setting_info(0)},
    }
    name = next((name for name in setters if name.lower() == key.lower()), None)
    if name is None:
        raise InputError(f"it has no setting {key!r}. It has {', '.join(setters)}")
    setters[name](name)


class _Front(KeptByFlowgraph, gr.basic_block):
    """Its own `TuningTracker`'s target: `tuning` and `offset` are those of its input."""

    def __init__(self, radio: gr.basic_block, rate: float, tuning: float | Sweep, scale: float) -> None:
        super().__init__("amc_radio_front", [np.complex64], [np.complex64])
        self.set_tag_propagation_policy(gr.TPP_DONT)
        # Otherwise, whenever there is no input, GNU Radio halves its request down to 1 and asks Python about each.
        self.set_output_multiple(_MOST_AT_ONCE)
        self.set_max_noutput_items(_MOST_AT_ONCE)
        self._radio, self._scale = radio, scale
        self._steps: Iterator[float] | None = None
        self._dwell = self._left = 0
        if isinstance(tuning, Sweep):
            centres = list(map(self.checked, tuning.centres(rate)))
            self._steps = chain.from_iterable(repeat(centres, tuning.passes)) if tuning.passes else cycle(centres)
            self._dwell = self._left = max(round(tuning.dwell * rate), 1)
            tuning = next(self._steps)
        self.tuning, self.offset = Tuning(rate, self._tune(self.checked(tuning))), 0
        self._tuned_to = tuning
        self.wanted: float | None = tuning
        """None once the sweep is over."""
        self.error: Exception | None = None
        self.heard_at = time.monotonic()
        self._tuning_tracker = TuningTracker(self, live=True, radio_time=False)
        self._output, self._written = np.empty(0, np.complex64), 0
        self._settled_at, self._needs_tags = 0, True

    def checked(self, frequency: float) -> float:
        spans = [(span.minimum(), span.maximum()) for span in self._radio.get_frequency_range(0)]
        if spans and not any(low <= frequency <= high for low, high in spans):
            reach = " and ".join(f"{format_hertz(low, 1)} to {format_hertz(high, 1)}" for low, high in spans)
            raise InputError(f"it tunes from {reach}, not to {format_hertz(frequency)}")
        return frequency

    def start(self) -> bool:
        self._tuning_tracker.start()
        self._settled_at, self._needs_tags, self.heard_at = 0, True, time.monotonic()
        return True

    def general_work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        if self.wanted is None:
            return WORK_DONE
        try:
            if self.wanted != self._tuned_to:
                self._move_to(self.wanted)
            self.heard_at, self._output, self._written = time.monotonic(), output_items[0], 0
            unsettled = max(self._settled_at - self.nitems_read(0), 0)
            room = min(len(self._output), self._left) if self._steps else len(self._output)
            samples = input_items[0][: unsettled + room]
            self._tuning_tracker.follow(self, samples, waiting=len(input_items[0]))
            self.consume_each(len(samples))
            self._left -= self._written
            if self._steps and not self._left:
                self.wanted, self._left = next(self._steps, None), self._dwell
        except Exception as error:  # one that escapes would leave the flowgraph hanging
            self.error = error
            log.error("the radio stopped: %s", first_line(error))
            return WORK_DONE
        return self._written

    def forecast(self, _noutput_items: int, ninputs: int) -> list[int]:
        return [1] * ninputs

    def feed(self, samples: np.ndarray) -> None:
        skipped = min(max(self._settled_at - self.offset, 0), len(samples))
        if kept := len(samples) - skipped:
            if self._needs_tags:
                self._add_tags(self.offset + skipped)
            self._output[self._written : self._written + kept] = samples[skipped:]
            self._written += kept
        self.offset += len(samples)

    def retune(self, **changes: float) -> None:
        changes.pop("center_frequency", None)  # Soapy's lacks the correction, and may be that of an earlier step
        tuning = self.tuning.changed(self.offset, changes)
        self.tuning, self._needs_tags = tuning, self._needs_tags or tuning is not self.tuning

    def renumber(self, offset: int) -> None:
        self.tuning, self.offset = self.tuning.renumbered(self.offset, offset), offset

    def _tune(self, frequency: float) -> float:
        self._radio.set_frequency(0, frequency / self._scale)
        return round(float(self._radio.get_frequency(0)) * self._scale, 3)

    def _move_to(self, frequency: float) -> None:
        self.tuning = self.tuning.changed(self.offset, {"center_frequency": self._tune(frequency)})
        on_their_way = _DRIVER_BUFFERS * self._radio.max_noutput_items() + _LOCK_SECONDS * self.tuning.sample_rate
        self._settled_at = self._radio.nitems_written(0) + round(on_their_way)
        self._tuned_to, self._needs_tags = frequency, True

    def _add_tags(self, offset: int) -> None:
        values = {
            tags.RX_RATE: pmt.from_double(self.tuning.sample_rate),
            tags.RX_FREQ: pmt.from_double(self.tuning.center_frequency),
            tags.RX_TIME: tags.time_value(self.tuning.time_of(offset) or 0),
        }
        for key, value in values.items():
            self.add_item_tag(0, self.nitems_written(0) + self._written, pmt.intern(key), value)
        self._needs_tags = False
