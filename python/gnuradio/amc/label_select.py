from collections.abc import Sequence

import pmt

from amclib.errors import InputError
from amclib.labels import as_list, match_label

from ._pmt import pdus
from ._pmt.vectors import Pmt
from ._runtime.log import warn_of_unknown_labels
from ._runtime.message_sink import MessageSink
from ._runtime.publisher import Publisher

_LABEL, _INDEX = pmt.intern("label"), pmt.intern("index")


class label_select(MessageSink):
    """Turns `class` PDUs into the simple pairs that stock blocks take, whenever the answer changes.

    `label` gives (label . name). `index` gives (index . its place in `labels`), or `len(labels)` for any other answer.
    """

    def __init__(self, labels: Sequence[str]) -> None:
        super().__init__("amc_label_select", {"class": self._select})
        self._publisher = Publisher(self, ("label", "index"), live=False)
        self.set_labels(labels)

    def set_labels(self, labels: Sequence[str]) -> None:
        """The next answer is published again, with its new index."""
        if not (names := list(map(str, as_list(labels)))):
            raise InputError("labels must name at least one label")
        self._labels, self._last = names, pmt.PMT_NIL

    def start(self) -> bool:
        self._last = pmt.PMT_NIL
        self._publisher.take_over(self)
        return super().start()

    def stop(self) -> bool:
        super().stop()
        self._publisher.hand_back(self)
        return True

    def _select(self, pdu: Pmt) -> None:
        if pmt.is_pdu(pdu) and pmt.eq(pmt.dict_ref(pmt.car(pdu), _LABEL, pmt.PMT_F), self._last):
            return
        report, labels = pdus.read_report(pdu), self._labels
        if pmt.is_null(self._last):
            warn_of_unknown_labels(self.name(), labels, report.labels)
        self._last, match = pmt.intern(report.label), match_label(report.label, labels)
        index = len(labels) if match is None else labels.index(match)
        self._publisher.publish("label", [pmt.cons(_LABEL, self._last)])
        self._publisher.publish("index", [pmt.cons(_INDEX, pmt.from_long(index))])
