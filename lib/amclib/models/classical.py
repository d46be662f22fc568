"""Classical models as plain arrays. scikit-learn fits them, but its own files are pickles, tied to its version."""

import torch
from torch import Tensor, nn

from amclib.models.statistics import statistics

NEIGHBOURS = 15


class Classical(nn.Module):
    """Windows to logits, without gradients. Every kind has the arrays `centre` and `spread` of its features."""

    def __init__(self, arrays: dict[str, Tensor]) -> None:
        super().__init__()
        for name, array in arrays.items():
            self.register_buffer(name, array)

    def forward(self, planar: Tensor) -> Tensor:
        return self.logits((statistics(planar.detach()) - self.array("centre")) / self.array("spread"))

    def array(self, name: str) -> Tensor:
        return self.get_buffer(name)

    def logits(self, features: Tensor) -> Tensor:
        raise NotImplementedError

    def squared_distances(self, features: Tensor) -> Tensor:
        examples = self.array("examples").float()
        across = torch.addmm(examples.square().sum(1), features, examples.T, alpha=-2)
        return across + features.square().sum(1, keepdim=True)


class Trees(Classical):
    """Full binary trees in heap order: `feature` and `threshold` (classes, rounds, splits), and `leaf`."""

    def logits(self, features: Tensor) -> Tensor:
        classes, rounds, splits = self.array("feature").shape
        tested, thresholds = self.array("feature").flatten().long(), self.array("threshold").flatten()
        trees = torch.arange(classes * rounds, device=features.device)
        nodes = torch.zeros_like(trees).expand(features.shape[0], -1)
        for _ in range(int(splits).bit_length()):
            at = nodes + trees * splits
            nodes = 2 * nodes + 1 + (features.gather(1, tested.take(at)) > thresholds.take(at))
        leaves = self.array("leaf").take(nodes + (trees * (splits + 1) - splits))
        return leaves.unflatten(1, (classes, rounds)).sum(2) + self.array("baseline")


class Neighbours(Classical):
    """The nearest `examples` vote for their `classes`, which are one-hot, by closeness."""

    def logits(self, features: Tensor) -> Tensor:
        count = min(NEIGHBOURS, len(self.array("examples")))
        distances, nearest = self.squared_distances(features).topk(count, largest=False)
        weights = distances.clamp(min=1e-6).rsqrt()
        votes = (self.array("classes")[nearest] * weights[..., None]).sum(1)
        return (votes / weights.sum(1, keepdim=True) + 0.005).log()


class Bayes(Classical):
    def logits(self, features: Tensor) -> Tensor:
        variances = self.array("variances")
        surprise = (features[:, None] - self.array("means")).square() / variances + variances.log()
        return self.array("priors").log() - surprise.sum(2) / 2


class SupportVectors(Classical):
    """One machine for each pair of classes. `weights` is (examples, classes - 1), in libsvm's order."""

    def __init__(self, arrays: dict[str, Tensor]) -> None:
        super().__init__(arrays)
        self._ends: list[int] = arrays["counts"].cumsum(0).tolist()

    def logits(self, features: Tensor) -> Tensor:
        kernel = (self.squared_distances(features) * -self.array("gamma")).clamp(min=-60).exp()
        weights, ends = self.array("weights"), self._ends
        # pulls[n, a, b] is what the vectors of class a add to the machine of a against b.
        pulls = torch.stack(
            [
                kernel[:, start:end] @ torch.cat([part[:, :own], part[:, :1] * 0, part[:, own:]], 1)
                for own, (start, end) in enumerate(zip([0, *ends], ends, strict=False))
                for part in [weights[start:end]]
            ],
            1,
        )
        margins = (pulls + pulls.transpose(1, 2) + self.array("intercepts")) * self.array("signs")
        return nn.functional.logsigmoid(3 * margins).sum(2)
