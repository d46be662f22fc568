"""The headers of File Meta Sink files, through GNU Radio's own parser."""

import mmap

import pmt
from gnuradio.blocks import parse_file_metadata

from amclib.errors import InputError, require_rate
from amclib.recordings.file_meta import HEADER_BYTES, Header

from . import tags

_KEYS = ("version", "rx_rate", "rx_time", "size", "type", "cplx", "strt", "bytes")


def read_header(data: mmap.mmap, at: int) -> Header:
    try:
        fixed = pmt.deserialize_str(data[at : at + HEADER_BYTES])
        # The parser would end the process.
        if missing := [key for key in _KEYS if not pmt.dict_has_key(fixed, pmt.intern(key))]:
            raise KeyError(missing[0])
        fields = parse_file_metadata.parse_header(fixed)
        length = max(fields["hdr_len"], HEADER_BYTES)
        if fields["has_extra"] and at + length <= len(data):
            parse_file_metadata.parse_extra_dict(pmt.deserialize_str(data[at + HEADER_BYTES : at + length]), fields)
        frequency = tags.number(fields[tags.RX_FREQ]) if tags.RX_FREQ in fields else None
    except (ValueError, RuntimeError, KeyError, TypeError, ZeroDivisionError, MemoryError) as error:
        raise InputError(f"its header at byte {at} is damaged") from error
    rate = require_rate(tags.RX_RATE, fields["rx_rate"])
    return Header(length, fields["nbytes"], fields["type"], fields["cplx"], rate, fields["rx_time"], frequency)
