import pytest
import torch

import amclib
from amclib.models.network import Network
from amclib.synth.pool import Pool
from amclib.train.recipe import Recipe
from amclib.train.trainer import train


def test_a_killed_run_resumes_and_learns(tmp_path):
    output, recipe, steps = tmp_path / "m.safetensors", Recipe(epochs=3, steps_per_epoch=60), []

    def kill(step, _loss):
        if step == 70:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(recipe, output, kill)
    with pytest.raises(amclib.InputError, match="delete it"):
        train(Recipe(epochs=3, seed=1, steps_per_epoch=60), output)
    train(recipe, output, lambda step, _loss: steps.append(step))

    assert steps == list(range(61, 181)) and list(tmp_path.iterdir()) == [output]
    iq, classes = Pool(99, 400).batch(400, 1024, snr_db=20)
    assert (amclib.load_model(output).classify(iq.numpy()).argmax(1) == classes.numpy()).mean() > 0.3


def test_a_seed_fixes_the_model_and_guidance_changes_it(tmp_path):
    weights = []
    for guided in (False, False, True):
        train(Recipe(epochs=1, steps_per_epoch=4, guided=guided), tmp_path / "m.safetensors")
        weights.append(amclib.load_model(tmp_path / "m.safetensors").network.head.output.weight)
    assert torch.equal(weights[0], weights[1]) and not torch.equal(weights[0], weights[2])


def test_folding_batch_norms_changes_no_output():
    torch.manual_seed(0)
    network, windows = Network(3, batch_norm=True), torch.randn(16, 2, 128)
    network.embed(windows * 2)
    torch.testing.assert_close(network.fold_batch_norms().embed(windows), network.eval().embed(windows))


def test_the_shipped_model_is_from_the_default_recipe(model):
    assert Recipe(**{key: model.card.training[key] for key in vars(Recipe())}) == Recipe()
