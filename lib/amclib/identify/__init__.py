"""Naming the radio system that a signal belongs to, from a catalogue of what each system's specification fixes."""

from amclib.identify.catalogue import Catalogue
from amclib.identify.matcher import Identification, Signal, identify

__all__ = ["Catalogue", "Identification", "Signal", "identify"]
