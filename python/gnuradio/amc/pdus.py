"""Reports and attributions as PDUs."""

from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np
import pmt

from amclib.stream.report import KEYS, Report

if TYPE_CHECKING:
    from amclib.stream.explainer import Attribution

Pmt = Any
_symbol = lru_cache(4096)(pmt.intern)
_CONVERTERS: dict[type, Callable[[Any], Pmt]] = {str: _symbol, float: pmt.from_double, int: pmt.from_uint64}
_SLOW_KEYS = ("label", "sample_rate", "center_frequency")
_FAST_KEYS = tuple(key for key in KEYS if key not in _SLOW_KEYS)
_slow_values, _fast_values = attrgetter(*_SLOW_KEYS), attrgetter(*_FAST_KEYS)
_FAST_ENTRIES = [(_symbol(key), _CONVERTERS[KEYS[key]]) for key in _FAST_KEYS]


def _floats(values: np.ndarray) -> Pmt:
    return pmt.init_f32vector(values.size, values.ravel().tolist())


@lru_cache(256)
def _shared_entries(labels: tuple[str, ...], values: tuple[Any, ...]) -> Pmt:
    """A PMT dictionary is an immutable list, so consecutive PDUs can share the entries that seldom change."""
    names = pmt.make_vector(len(labels), pmt.PMT_NIL)
    for index, label in enumerate(labels):
        pmt.vector_set(names, index, _symbol(label))
    metadata = pmt.dict_add(pmt.make_dict(), _symbol("labels"), names)
    for key, value in zip(_SLOW_KEYS, values, strict=True):
        metadata = pmt.dict_add(metadata, _symbol(key), _CONVERTERS[KEYS[key]](value))
    return metadata


def _metadata(report: Report, labels: tuple[str, ...]) -> Pmt:
    metadata = _shared_entries(labels, _slow_values(report))
    for (key, convert), value in zip(_FAST_ENTRIES, _fast_values(report), strict=True):
        if value is not None:
            metadata = pmt.acons(key, convert(value), metadata)  # dict_add would search for the key first
    return metadata


def class_pdu(report: Report, labels: tuple[str, ...]) -> Pmt:
    return pmt.cons(_metadata(report, labels), _floats(report.probabilities))


def attribution_pdu(attribution: "Attribution", labels: tuple[str, ...]) -> Pmt:
    metadata = _metadata(attribution.report, labels)
    # Symbols are never freed. These all come from short fixed lists, the reading too.
    entries = {key: _symbol(getattr(attribution, key)) for key in ("method", "channels", "explained_label", "reading")}
    entries["samples"] = pmt.init_c32vector(len(attribution.samples), attribution.samples.tolist())
    entries["segments"] = _floats(attribution.segments)
    entries["reliability"] = pmt.from_double(attribution.reliability)
    for key, value in entries.items():
        metadata = pmt.dict_add(metadata, _symbol(key), value)
    return pmt.cons(metadata, _floats(attribution.scores))
