"""Training on the synthesiser."""

import pytest
import torch

import amclib
from amclib.models.network import Network
from amclib.synth.pool import Pool
from amclib.train.muon import Muon
from amclib.train.recipe import Recipe
from amclib.train.trainer import train_recipe


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr("amclib.train.synthetic.BATCH_WINDOWS", 96)


def test_a_killed_run_resumes_and_learns(tmp_path):
    output, recipe, steps = tmp_path / "m.safetensors", Recipe(epochs=3, steps_per_epoch=50), []

    def kill(step, _steps, _loss):
        if step == 53:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_recipe(recipe, output, kill)
    with pytest.raises(amclib.InputError, match="delete it"):
        train_recipe(Recipe(epochs=3, seed=1, steps_per_epoch=50), output)
    train_recipe(recipe, output, lambda step, *_: steps.append(step))

    assert steps == list(range(51, 151)) and list(tmp_path.iterdir()) == [output]
    iq, classes = Pool(99, 200).batch(400, 1024, snr_db=20)
    assert (amclib.load_model(output).classify(iq.numpy()).argmax(1) == classes.numpy()).mean() > 0.2


def test_a_seed_fixes_a_further_round_and_guidance_changes_it(tmp_path, model):
    trained = []
    for guided in (False, False, True):
        train_recipe(Recipe(epochs=1, steps_per_epoch=2, guided=guided), tmp_path / "m.safetensors", base=model)
        trained.append(amclib.load_model(tmp_path / "m.safetensors"))
    weights = [each.network.head.output.weight for each in trained]
    assert torch.equal(weights[0], weights[1]) and not torch.equal(weights[0], weights[2])
    assert (weights[0] - model.network.head.output.weight).abs().max() < 0.02
    assert trained[0].card.training["rounds"][:-1] == model.card.training["rounds"]


def test_the_shipped_logits_share_nothing_that_an_explanation_would_pick_up(model):
    assert model.logits(torch.randn(4, 2, 2, 128)).mean(1).abs().max() < 1e-3


def test_folding_batch_norms_changes_no_output():
    torch.manual_seed(0)
    network, windows = Network(3, batch_norm=True), torch.randn(16, 2, 128)
    network.embed(windows * 2)
    torch.testing.assert_close(network.fold_batch_norms().embed(windows), network.eval().embed(windows))


@pytest.mark.parametrize("shape", [(8, 20), (20, 8)])
def test_muon_steps_as_torchs_own_does(shape):
    torch.manual_seed(0)
    ours, theirs = (torch.nn.Parameter(torch.ones(shape)) for _ in range(2))
    optimisers = Muon([ours], 0.03), torch.optim.Muon([theirs], weight_decay=0.03, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        ours.grad = theirs.grad = torch.randn(shape)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = 0.1
            optimiser.step()
    torch.testing.assert_close(ours, theirs, atol=0.005, rtol=0)


def test_the_shipped_model_is_from_rounds_of_the_recipe(model):
    first, *further = (Recipe(**settings) for settings in model.card.training["rounds"])
    assert first == Recipe() and all(each == Recipe(epochs=each.epochs) for each in further)
