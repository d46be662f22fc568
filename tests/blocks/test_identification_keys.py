import json
from dataclasses import replace

import pmt
from gnuradio.amc._pmt import pdus

from amclib.outputs.annotations import Annotation
from amclib.outputs.documents import to_json
from records import report

KEYS = {"system": "DMR", "evidence": "4800 Bd; ±2 kHz; the sync word 33 times", "decoders": "DSD-FME, SDRTrunk"}
NAMED = report(0, 1, **KEYS)


def test_a_pdu_holds_the_evidence_as_bytes_and_the_rest_as_symbols():
    pdu = pdus.class_pdu(NAMED)
    entries = pdus.entries_of(pdu)
    assert bytes(pmt.u8vector_elements(entries["evidence"])).decode() == KEYS["evidence"]
    assert pmt.is_symbol(entries["system"]) and pmt.is_symbol(entries["decoders"])
    assert {key: getattr(pdus.read_report(pdu), key) for key in KEYS} == KEYS


def test_json_and_sigmf_hold_them_as_text():
    assert json.loads(to_json(NAMED)).items() >= KEYS.items()
    annotation = Annotation(NAMED)
    for each in (NAMED, replace(NAMED, **dict.fromkeys(KEYS))):
        annotation.add(each)
    assert {key: annotation.fields(0, 1)[f"amc:{key}"] for key in KEYS} == KEYS
