"""Opening what a user names as a source: a Soapy radio or a file."""

from dataclasses import dataclass

from gnuradio import gr

from amclib.errors import InputError, first_line, require_number, require_rate
from amclib.recordings.formats import Playback

from .recording_source import recording_source

SOAPY = "soapy:"
RADIO_RATE = 2.4e6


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
    name: str, rate: float | None = None, freq: float | None = None, format: str = "", gain: float | None = None
) -> Source:
    """`name` is a path, or a radio such as `soapy:driver=rtlsdr`, which gets automatic gain unless `gain` is in dB."""
    if name.lower().startswith(SOAPY):
        return _open_radio(name[len(SOAPY) :], RADIO_RATE if rate is None else rate, freq, gain)
    block = recording_source(name, rate, freq, format)
    return Source(block, block.playback.sample_rate, block.playback.captures[0].frequency or 0.0, block.playback)


def _open_radio(device: str, rate: float, freq: float | None, gain: float | None) -> Source:
    from gnuradio import soapy

    if "driver=" not in device.replace(" ", ""):  # without one, Soapy asks every driver, and some search the network
        raise InputError(f"{SOAPY}{device}: name the radio's driver, as in {SOAPY}driver=rtlsdr")
    if freq is None:
        raise InputError("a radio needs a frequency, as in --freq 433.92M")
    rate, freq = require_rate("the sample rate", rate), require_number("the frequency", freq, 0)
    try:
        radio = soapy.source(device, "fc32", 1, "", "", [""], [""])
    except Exception as error:  # each driver has exceptions of its own
        hint = "Is it plugged in, and its Soapy driver installed?"
        raise InputError(f"{SOAPY}{device}: {first_line(error).rstrip('.!')}. {hint}") from error
    try:
        radio.set_sample_rate(0, rate)
        radio.set_frequency(0, freq)
        if radio.has_gain_mode(0):
            radio.set_gain_mode(0, gain is None)
        if gain is not None:
            radio.set_gain(0, gain)
        # A radio rounds both to what it can do.
        return Source(radio, radio.get_sample_rate(0), radio.get_frequency(0))
    except Exception as error:
        raise InputError(f"{SOAPY}{device}: {first_line(error)}") from error
