"""Opening what a user names as a source: a Soapy radio or a file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gnuradio import gr

from amclib.errors import InputError
from amclib.recordings.playback import Playback
from amclib.runtime.sweep import Sweep

from ._radio.soapy_radio import Radio
from .recording_source import recording_source

SOAPY = "soapy:"


@dataclass(frozen=True)
class Source:
    block: gr.basic_block
    samp_rate: float
    center_freq: float
    playback: Playback | None = None

    @property
    def live(self) -> bool:
        return self.playback is None


def open_source(
    name: str,
    rate: float | None = None,
    freq: float | Sweep | None = None,
    format: str = "",
    gain: float | None = None,
    ppm: float = 0,
    offset: float | None = None,
    settings: Mapping[str, str] | None = None,
    **reading: Any,
) -> Source:
    """`name` is a path, or a radio such as `soapy:driver=rtlsdr`. `reading` goes to `recording_source`.

    Without `gain`, a radio runs its AGC or gets a medium gain. It is tuned `offset` Hz above `freq`, by default just
    enough to keep `freq` clear of the DC offset.
    """
    if not name.lower().startswith(SOAPY):
        if isinstance(freq, Sweep):
            raise InputError("only a radio can sweep a range. For a recording, --freq is its centre")
        block = recording_source(name, rate, freq, format, **reading)
        return Source(block, block.playback.sample_rate, block.playback.captures[0].frequency or 0.0, block.playback)
    if freq is None:
        raise InputError("a radio needs a frequency, as in --freq 433.92M")
    radio = Radio(name[len(SOAPY) :], rate, freq, gain, ppm, settings, offset)
    return Source(radio, radio.samp_rate, radio.center_freq)
