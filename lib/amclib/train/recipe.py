"""The recipe of the shipped model."""

from dataclasses import dataclass

from amclib.errors import require_integer

STEPS_PER_EPOCH = 1000
BATCH_WINDOWS = 768
PEAK_RATE = 4e-3
FURTHER_RATE = 2e-3
"""For a model that is trained further, which has no batch norms to steady it."""
GROUP_SIZES = {1: 6, 2: 6, 4: 15, 8: 26, 16: 25, 32: 22}
"""Windows in a group, and the percentage of batches with that size."""
MIN_CONFIDENCE, MAX_DOUBT = 0.22, 0.18
"""A weak signal is still named when a few like labels share the probability, as five do for PSK and QAM."""


@dataclass(frozen=True)
class Recipe:
    epochs: int = 16
    seed: int = 0
    guided: bool = False
    """Attenuate each group's weak segments in half of the batches."""
    steps_per_epoch: int = STEPS_PER_EPOCH

    def __post_init__(self) -> None:
        require_integer("epochs", self.epochs, 1, 100_000)
        require_integer("seed", self.seed, 0, 2**40)

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch

    @property
    def pool_rows(self) -> int:
        """Clean waveforms that are kept at once, at 48 kB each."""
        return min(max(self.steps, 100), 12_000)
