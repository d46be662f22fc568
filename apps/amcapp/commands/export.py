"""gr-amc export."""

from pathlib import Path

import click

from amcapp import options


@click.command()
@click.argument("model", default="shipped")
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="NAME.pt or .pt2")
@click.option("--windows", default=1, show_default=True, help="Take this many windows at once, and pool them.")
def export(model: str, output: Path, windows: int) -> None:
    """Write a model for other programs.

    NAME.pt is TorchScript, and NAME.pt2 a torch.export program. The card goes to NAME.json. MODEL is `shipped` by
    default.
    """
    options.check_output(output, ".pt", ".pt2")

    from amclib.errors import InputError
    from amclib.models import export as exporter
    from amclib.models.load import load_model, model_file

    if output.with_suffix(".json").resolve() == model_file(model).with_suffix(".json").resolve() and (
        model_file(model).suffix.lower() != ".safetensors"
    ):
        raise InputError(f"{output} would replace the card of {model}. Choose another name")
    card = exporter.export(load_model(model), output, windows)
    click.echo(f"Wrote {click.format_filename(output)} and {click.format_filename(card)}")
