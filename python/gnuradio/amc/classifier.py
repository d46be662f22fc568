"""amc.classifier."""

from functools import partial
from typing import TYPE_CHECKING

from amclib.errors import require_integer

from ._runtime.stream_block import StreamBlock

if TYPE_CHECKING:
    from amclib.models.model import Model


class classifier(StreamBlock):
    """Names the modulation of one tuned channel. Each `windows` consecutive windows make a decision."""

    def __init__(
        self,
        samp_rate: float,
        center_freq: float = 0,
        model: str = "",
        windows: int = 32,
        explain_rate: float = 5,
        explain_method: str = "auto",
        live: bool = False,
        device: str = "cpu",
        explain_label: str = "",
        explain_channels: str = "iq",
    ) -> None:
        from amclib.classify.channel import ChannelClassifier

        engine = partial(ChannelClassifier, windows=windows)
        explain = {"rate": explain_rate, "method": explain_method, "label": explain_label, "channels": explain_channels}
        super().__init__("amc_classifier", engine, samp_rate, center_freq, model, live, device, explain)
        self._windows = windows

    def _check(self, model: "Model") -> None:
        from amclib.models.model import MAX_GROUP_SAMPLES

        require_integer("windows", self._windows, 1, MAX_GROUP_SAMPLES // model.window)
