from os import PathLike

from amclib.errors import require_number

from ._pmt import pdus
from ._pmt.vectors import Pmt
from ._runtime.message_sink import MessageSink


class collector(MessageSink):
    """Saves the `signal` PDUs that are unknown, or under `max_confidence`, as SigMF recordings for `gr-amc label`.

    Behind a classifier, which has no `signal` port, it takes the samples of the `attribution` PDUs.
    """

    def __init__(self, folder: str | PathLike[str], max_confidence: float = 0.8, budget_mb: float = 500) -> None:
        from amclib.labelling.collection import Collection

        super().__init__("amc_collector", {"signal": self._take_signal, "attribution": self._take_attribution})
        self.collection = Collection(folder, max_confidence, budget_mb, self.losses)

    def set_max_confidence(self, max_confidence: float) -> None:
        self.collection.max_confidence = require_number("max_confidence", max_confidence, 0, 1)

    def _take_signal(self, pdu: Pmt) -> None:
        self.collection.add([pdus.read_report(pdu)])

    def _take_attribution(self, pdu: Pmt) -> None:
        attribution = pdus.read_attribution(pdu)
        self.collection.consider(attribution.report, attribution.samples, attribution.explained_label)
