"""The shipped model's labels, and other spellings of them."""

import re
from collections.abc import Sequence

LABELS = (
    *("8PSK", "AM-DSB", "AM-SSB", "BPSK", "CPFSK", "GFSK", "PAM4", "QAM16", "QAM64", "QPSK", "FM"),
    *("OOK", "4FSK", "PI4DQPSK", "OFDM", "chirp", "carrier", "noise"),
)
UNKNOWN = "unknown"
WINDOW = 128


def spelling_key(label: str) -> str:
    """The same for labels that differ only in spelling, such as `16QAM` and `qam16`, or `WBFM` and `FM`."""
    key = "".join(character for character in label.casefold() if character.isalnum()) or label
    key = re.sub(r"^(\d+)([a-z]+)$", r"\2\1", key)
    return "fm" if key in ("wbfm", "nbfm") else key


def match_label(label: str, among: Sequence[str]) -> str | None:
    """`label` as `among` spells it, unless that is ambiguous."""
    alike = [name for name in among if spelling_key(name) == spelling_key(label)]
    return label if label in among else alike[0] if len(alike) == 1 else None
