"""gr-amc explain."""

from pathlib import Path

import click

from amcapp import options
from amcapp.options import data as data_options
from amcapp.startup import gc_paused
from amclib.errors import InputError


@click.command()
@options.recording
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="An .html or .png file to write.")
@click.option("--method", default="auto", help="saliency, integrated_gradients, deeplift, lime or shap.")
@click.option("--label", default="", help="Explain this label. For a data set: the class to set side by side.")
@click.option("--channels", default="iq", metavar="iq|ap", help="Score I and Q, or amplitude and phase.")
@click.option("--signals", default=4, show_default=True, type=click.IntRange(1, 24), help="The most signals to draw.")
@click.option("--tuned", is_flag=True, help="SOURCE is one tuned channel, as for classify. Don't scan it.")
@click.option("--min-snr", type=float, metavar="DB", help="For a data set: leave out the frames under this.")
@options.model
@options.overwrite
def explain(
    source: str,
    rate: float | None,
    freq: float | None,
    format: str,
    channel: int | None,
    output: Path | None,
    method: str,
    label: str,
    channels: str,
    signals: int,
    tuned: bool,
    min_snr: float | None,
    model: str,
    device: str,
    overwrite: bool,
) -> None:
    """Draw why the model answered as it did.

    SOURCE is a recording, whose strongest signals are explained, or a labelled data set as for train. The report goes
    to NAME-explained.html in this folder unless -o names it.
    """
    output = output or Path(f"{Path(source).stem}-explained.html")
    options.check_output(output, overwrite, ".html", ".png")

    with gc_paused():
        from amclib.datasets.formats import frames_format
        from amclib.figures import pages
        from amclib.figures.case import Investigator
        from amclib.models.load import load_model

        investigator = Investigator(load_model(model, device), method, channels)
    if not format and (Path(source).is_dir() or frames_format(Path(source))):
        from amclib.figures.dataset import dataset_sections

        sections = dataset_sections(investigator, data_options.open_data(source, min_snr, None, []), label)
    elif min_snr is not None:
        raise InputError(f"--min-snr is for a data set, and {source} is read as a recording")
    else:
        from amcapp.terminal.progress import progress_bar
        from amclib.figures.recording import recording_sections
        from amclib.recordings.formats import open_recording

        playback = open_recording(source, rate, freq, format, channel=channel)
        with progress_bar("Reading", playback.length) as advance:
            sections = recording_sections(investigator, playback, label, signals, tuned, advance)
    pages.write_report(output, f"Why gr-amc answered as it did on {Path(source).name}", sections)
    click.echo(f"Wrote {click.format_filename(output)}")
