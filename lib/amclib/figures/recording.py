"""A report on the strongest signals of a recording."""

import heapq
from collections.abc import Callable
from functools import partial

from amclib.classify.channel import ChannelClassifier
from amclib.explanations.api import label_index
from amclib.figures import panels
from amclib.figures.case import Investigator
from amclib.figures.pages import Section
from amclib.recordings.formats import Playback
from amclib.records.report import Report
from amclib.runtime.playing import first_tuning, play
from amclib.scan.scanner import BandScanner
from amclib.units import format_hertz


def recording_sections(
    investigator: Investigator, playback: Playback, label: str, most: int, tuned: bool, progress: Callable[[int], None]
) -> list[Section]:
    """Each signal's strongest report. For a `tuned` channel, the strongest decision for each answer."""
    if label:
        label_index(investigator.model, label)
    strongest: dict[int | str, Report] = {}

    def keep(reports: list[Report]) -> None:
        for report in reports:
            key = report.signal_id or report.label
            strongest[key] = max(strongest.get(key, report), report, key=lambda r: r.energy)
        for key in heapq.nsmallest(len(strongest) - most, strongest, key=lambda k: strongest[k].energy):
            del strongest[key]

    engine = (ChannelClassifier if tuned else BandScanner)(investigator.model, first_tuning(playback), keep)
    play(playback, engine, progress=progress)
    reports = sorted(strongest.values(), key=lambda report: -report.energy)
    return [_section(investigator, report, label) for report in reports] or [Section("No signals found", [])]


def _section(investigator: Investigator, report: Report, label: str) -> Section:
    case = investigator.case(report.samples, report.probabilities, label)
    title = f"{report.label} ({report.confidence:.0%}) at {format_hertz(report.center_frequency)}"
    if report.bandwidth is not None:
        title += f", {format_hertz(report.bandwidth, 1)} wide, SNR {report.snr_db:.0f} dB"
    title += f", {report.start_offset / report.sample_rate:.3f} to {report.end_offset / report.sample_rate:.3f} s"
    return Section(title, case.findings(), partial(panels.whole_case, case=case), 7.6)
