"""Running a recipe, with a checkpoint after each epoch."""

import random
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor, nn

from amclib.errors import InputError, first_line
from amclib.files import replacing
from amclib.labels import LABELS, WINDOW
from amclib.models import int8
from amclib.models.card import Card
from amclib.models.model import has_fast_bfloat16
from amclib.models.network import Network
from amclib.models.weights import ARCHITECTURE, save_weights
from amclib.synth.pool import Pool
from amclib.synth.waves import unit_power
from amclib.train.guidance import attenuated
from amclib.train.optimiser import Optimiser
from amclib.train.recipe import BATCH_WINDOWS, GROUP_SIZES, MIN_CONFIDENCE, PEAK_RATE, Recipe

# A waveform without a label should get no preference for any.
_TARGETS = torch.cat([torch.eye(len(LABELS)), torch.full((1, len(LABELS)), 1 / len(LABELS))])


def train(recipe: Recipe, output: Path, on_step: Callable[[int, float], None] = lambda step, loss: None) -> None:
    """Writes the model to `output`. A checkpoint that the same recipe left beside it is resumed."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(recipe.seed)
        network = Network(len(LABELS), batch_norm=True).to(device)
    optimiser = Optimiser(network, PEAK_RATE, recipe.steps)
    checkpoint = output.with_name(output.name + ".checkpoint")
    first = _resume(checkpoint, recipe, network, optimiser) if checkpoint.exists() else 0
    seed = recipe.seed * 2**20 + first // recipe.steps_per_epoch
    pool, chooser = Pool(seed, recipe.pool_rows), random.Random(seed)

    for step in range(first, recipe.steps):
        pool.renew()
        windows = chooser.choices(list(GROUP_SIZES), list(GROUP_SIZES.values()))[0]
        iq, classes = pool.batch(BATCH_WINDOWS // windows, windows * WINDOW)
        groups, targets = _planar(iq).to(device), _TARGETS[classes].to(device)
        if recipe.guided and step % 2:
            groups = attenuated(network, groups)
        loss = _loss(network, groups, targets)
        loss.backward()
        optimiser.step(step)
        if (step + 1) % recipe.steps_per_epoch == 0:
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            with replacing(checkpoint) as partial:
                torch.save({"recipe": asdict(recipe), "step": step + 1, **state}, partial)
        on_step(step + 1, loss.item())

    save_trained(network.cpu(), recipe, pool, output)
    checkpoint.unlink()


def save_trained(network: Network, recipe: Recipe, pool: Pool, output: Path) -> None:
    folded = network.fold_batch_norms()
    limits = int8.activation_limits(folded, _planar(pool.batch(512, 8 * WINDOW)[0]).flatten(0, 1))
    card = Card(
        LABELS,
        "rms",
        min_confidence=MIN_CONFIDENCE,
        architecture=ARCHITECTURE,
        calibration={"activation_limits": limits},
        training={"data": "synthesiser", "windows": recipe.steps * BATCH_WINDOWS, **asdict(recipe)},
    )
    save_weights(output, folded, card)


def _planar(iq: Tensor) -> Tensor:
    return torch.view_as_real(unit_power(iq)).unflatten(1, (-1, WINDOW)).transpose(2, 3).contiguous()


def _loss(network: Network, groups: Tensor, targets: Tensor) -> Tensor:
    """The whole group's loss, and that of its parts, which gives many more labels for the same convolutions."""
    windows = groups.shape[1]
    with torch.autocast(groups.device.type, torch.bfloat16, enabled=has_fast_bfloat16(groups.device)):
        embeddings = network.embed(groups.flatten(0, 1))
    loss = groups.new_zeros(())
    for size, weight in {1: 0.3, min(windows, 4): 0.4, windows: 1.0}.items():
        logits = network.head(embeddings.unflatten(0, (-1, size)).mean(1), size)
        loss = loss + weight * nn.functional.cross_entropy(logits, targets.repeat_interleave(windows // size, 0))
    return loss


def _resume(checkpoint: Path, recipe: Recipe, network: Network, optimiser: Optimiser) -> int:
    try:
        state = torch.load(checkpoint, "cpu", weights_only=True)
        if state["recipe"] == asdict(recipe):
            network.load_state_dict(state["network"])
            optimiser.load_state_dict(state["optimiser"])
            return int(state["step"])
    except Exception as error:  # torch's loader raises many kinds
        raise InputError(f"{checkpoint}: can't be resumed ({first_line(error)}). Delete it to start afresh") from error
    raise InputError(f"{checkpoint} is from a run with {state['recipe']}. Use those settings, or delete it")
