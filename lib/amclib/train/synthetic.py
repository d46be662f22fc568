"""Training our network on the synthesiser."""

import math
import random
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import torch
from torch import Tensor

from amclib.labels import LABELS, WINDOW
from amclib.models import int8
from amclib.models.architectures import OURS
from amclib.models.card import SYNTHESISER, Card
from amclib.models.model import planar_groups
from amclib.models.native import NativeModel
from amclib.models.network import CALIBRATED_WINDOWS, Network, group_spread
from amclib.models.out_of_distribution import survey
from amclib.models.weights import Weights
from amclib.synth.pool import Pool
from amclib.synth.waves import unit_power
from amclib.train import loop
from amclib.train.calibration import best_gain
from amclib.train.distributed import ProcessGroup
from amclib.train.guidance import attenuated
from amclib.train.learners import Learner
from amclib.train.optimiser import Optimiser
from amclib.train.recipe import BATCH_WINDOWS, FURTHER_RATE, GROUP_SIZES, MAX_DOUBT, MIN_CONFIDENCE, PEAK_RATE, Recipe

_SURVEY_ROWS, _LEAST_SURVEYED = 64, 4000  # fewer waveforms would not give each label its shape
# A waveform without a label should get no preference for any.
_TARGETS = torch.cat([torch.eye(len(LABELS)), torch.full((1, len(LABELS)), 1 / len(LABELS))])


def train_on_synthesiser(
    recipe: Recipe, base: Weights | None, processes: ProcessGroup, checkpoint: Path, on_step: loop.OnStep
) -> Weights:
    """From random weights, or else further from `base`, on signals that it hasn't seen."""
    torch.manual_seed(recipe.seed)
    network, earlier = Network(len(LABELS), batch_norm=base is None), []
    if base is not None:
        network.load_state_dict(base.network.state_dict())
        earlier = base.card.training["rounds"]
    network.to(processes.device)
    epochs_before = sum(past["epochs"] for past in earlier)

    def batches(first: int) -> Iterator[tuple[Tensor, Tensor]]:
        seed = (recipe.seed * 2**20 + epochs_before + first // recipe.steps_per_epoch + processes.rank * 2**50) % 2**63
        pool, chooser = Pool(seed, recipe.pool_rows), random.Random(seed)
        for step in range(first, recipe.steps):
            pool.renew()
            windows = chooser.choices(list(GROUP_SIZES), list(GROUP_SIZES.values()))[0]
            iq, classes = pool.batch(max(BATCH_WINDOWS // processes.size // windows, 2), windows * WINDOW)
            groups = planar_groups(unit_power(iq), WINDOW).to(processes.device)
            yield attenuated(network, groups) if recipe.guided and step % 2 else groups, _TARGETS[classes].to(groups)

    kernels = [p for p in network.convolutions.parameters() if p.ndim > 1] + [network.head.hidden.weight]
    optimiser = Optimiser(network, FURTHER_RATE if earlier else PEAK_RATE, recipe.steps, kernels)
    settings = {**asdict(recipe), "epochs before": epochs_before}
    course = loop.Course(Learner(network), optimiser, batches, recipe.steps_per_epoch, settings)
    loop.run(course, processes, checkpoint, on_step)

    folded = network.cpu().fold_batch_norms() if network.batch_norm else network.cpu().eval()
    folded.head.centre()
    examples = Pool(recipe.seed, min(recipe.pool_rows, 2000)).batch(min(recipe.pool_rows, 512), 8 * WINDOW)[0]
    limits = int8.activation_limits(folded, planar_groups(unit_power(examples), WINDOW).flatten(0, 1))
    card = Card(
        LABELS,
        "rms",
        min_confidence=MIN_CONFIDENCE,
        max_doubt=MAX_DOUBT,
        architecture=OURS,
        calibration={"activation_limits": limits},
        training={"data": SYNTHESISER, "rounds": [*earlier, asdict(recipe)]},
    )
    return calibrated(Weights(folded, card), recipe)


@torch.no_grad()
def calibrated(weights: Weights, recipe: Recipe) -> Weights:
    """With its territory, and a confidence that fits signals with a label. The outliers leave it too modest."""
    if recipe.pool_rows < _LEAST_SURVEYED:
        return weights
    model, pool, means, classes = NativeModel(weights, torch.device("cpu")), Pool(recipe.seed, recipe.pool_rows), [], []
    for _ in range(recipe.pool_rows // _SURVEY_ROWS):
        iq, labels = pool.batch(2 * _SURVEY_ROWS, CALIBRATED_WINDOWS * WINDOW)
        means.append(model.embeddings(iq.numpy()).mean(1))
        classes.append(labels)
    is_labelled = torch.cat(classes) < len(LABELS)
    embeddings, truth, head = torch.cat(means)[is_labelled], torch.cat(classes)[is_labelled], weights.network.head
    gain = best_gain(head(embeddings, CALIBRATED_WINDOWS), truth)
    head.sharpness += math.log(gain) / (1 - group_spread(CALIBRATED_WINDOWS))
    territory = survey(embeddings, truth, len(LABELS))
    # Real keying and real sound are more varied than any synthesiser's, and would fall outside.
    return replace(weights, territory=territory.without([LABELS.index("OOK"), LABELS.index("FM")]))
