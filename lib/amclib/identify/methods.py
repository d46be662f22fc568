"""The tests on samples that a catalogue's entry can name."""

from collections.abc import Callable
from typing import NamedTuple

from amclib.identify import alphabets, ofdm, sync
from amclib.identify.excerpt import Excerpt
from amclib.identify.mode import Mode


class Method(NamedTuple):
    run: Callable[[Excerpt, Mode, float], str | None]
    """Gives the evidence in words. Its last argument is a value of the first key in `needs`."""
    needs: tuple[str, ...]


METHODS = {
    "sync": Method(sync.find_sync_words, ("symbol_rate", "sync")),
    "tones": Method(sync.find_tone_sequence, ("symbol_rate", "tones", "period")),
    "ofdm": Method(ofdm.find_ofdm_structure, ("subcarrier_spacing", "guards")),
    "start-stop": Method(alphabets.find_start_stop, ("symbol_rate",)),
    "constant-weight": Method(alphabets.find_constant_weight, ("symbol_rate", "code")),
    "varicode": Method(alphabets.find_varicode, ("symbol_rate",)),
    "dots-and-dashes": Method(alphabets.find_dots_and_dashes, ("filter",)),
}
