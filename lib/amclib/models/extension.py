"""A head with more labels, or with corrections, on top of one that stays as it was."""

from torch import Tensor, nn

from amclib.models.network import group_spread

HIDDEN = 256


class Extension(nn.Module):
    """The first labels are the inner head's."""

    def __init__(self, inner: nn.Module, features: int, classes: int) -> None:
        super().__init__()
        self.inner = inner
        self.hidden, self.doubt = nn.Linear(features, HIDDEN), nn.Linear(1, HIDDEN, bias=False)
        self.output = nn.Linear(HIDDEN, classes)

    def forward(self, embedding: Tensor, windows: int) -> Tensor:
        return self.corrected(self.inner(embedding, windows), embedding, group_spread(windows))

    def corrected(self, inherited: Tensor, embedding: Tensor, spread: Tensor | float) -> Tensor:
        own: Tensor = self.output((self.hidden(embedding) + spread * self.doubt.weight[:, 0]).relu())
        return own + nn.functional.pad(inherited, (0, own.shape[-1] - inherited.shape[-1]))
