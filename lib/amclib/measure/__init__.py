"""The parameters that a decoder needs, measured on tuned samples. A value that isn't sure is left out."""

from amclib.measure.by_family import measure

__all__ = ["measure"]
