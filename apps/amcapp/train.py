"""gr-amc train."""

from pathlib import Path

import click

from amcapp import options
from amclib.train.recipe import STEPS_PER_EPOCH, Recipe


@click.command()
@click.option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="MODEL.safetensors"
)
@click.option("--epochs", default=Recipe.epochs, show_default=True, help=f"Each is {STEPS_PER_EPOCH} fresh batches.")
@click.option("--seed", default=Recipe.seed, show_default=True)
@click.option("--guided", is_flag=True, help="Attenuate the weak segments in half of the batches.")
def train(output: Path, epochs: int, seed: int, guided: bool) -> None:
    """Train a model on the synthesiser.

    The defaults are the shipped model's recipe. A run that was killed resumes from its last epoch.
    """
    options.check_output(output, ".safetensors")
    recipe = Recipe(epochs, seed, guided)

    from amcapp.progress import progress_bar
    from amclib.train import trainer

    with progress_bar("Training", recipe.steps) as advance:
        trainer.train(recipe, output, lambda step, _loss: advance(step))
    click.echo(f"Wrote {output}")
