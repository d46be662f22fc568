"""What the dashboard remembers, without Qt."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from amclib.dashboard.state import MOST_BOXES, MOST_ROWS, DashboardState
from amclib.dashboard.waterfall import COLUMNS, LINES, Canvas
from records import attribution, report, row


def peak_hertz(picture, line=0):
    return picture.span.low + (picture.power_db[line].argmax() + 0.5) * picture.span.width / COLUMNS


@given(st.sampled_from([64, 1000, 2048, 16384]), st.floats(0, 0.999))
def test_one_bin_keeps_its_frequency_and_its_height(size, place):
    canvas = Canvas(10)
    canvas.add(row(0, size=size, peak=place))
    picture = canvas.picture()
    assert picture.power_db[0].max() == -20
    assert peak_hertz(picture) == pytest.approx(99.5e6 + place * 1e6, abs=1.5e6 / min(size, COLUMNS))


@given(st.lists(st.integers(0, 900), min_size=1, max_size=20, unique=True).map(sorted))
def test_a_row_lies_at_its_age_and_lost_rows_leave_a_blank(numbers):
    canvas = Canvas(16)  # one row a line
    for number in numbers:
        canvas.add(row(number))
    heard = np.flatnonzero(np.isfinite(canvas.picture().power_db[:, 0]))
    assert heard.tolist() == [age for number in numbers[::-1] if (age := numbers[-1] - number) < LINES]


def test_a_sweeps_steps_lie_side_by_side_and_a_far_retune_replaces_them():
    canvas = Canvas(10)
    for number in range(30):
        canvas.add(row(number, centre=100e6 + number // 10 * 0.8e6, peak=0.5))
    picture = canvas.picture()
    assert picture.span == (99.5e6, 102.1e6)
    assert [peak_hertz(picture, line) for line in (5, 24, 40)] == pytest.approx([101.6e6, 100.8e6, 100e6], abs=3e3)
    canvas.add(row(30, centre=433e6))
    assert canvas.picture().span == (432.5e6, 433.5e6) and np.isinf(canvas.picture().power_db[3:]).all()


@pytest.mark.parametrize("afresh", [row(0), row(50, rate=2e6)], ids=["restart", "rate"])
def test_a_restart_or_another_rate_wipes_the_picture(afresh):
    watch = DashboardState(10)
    watch.add_report(report(0, 1))
    for number in range(25):
        watch.add_row(row(number))
    assert len(watch.snapshot().boxes) == 1
    watch.add_row(afresh)
    assert not watch.snapshot().boxes and np.isinf(watch.snapshot().picture.power_db[3:]).all()


def test_bursts_get_a_box_each_and_share_a_row():
    watch = DashboardState(10)
    for start in (0, 2, 4, 6):
        watch.add_report(report(start, start + 0.25, signal_id=1 + start // 4))
        watch.add_report(report(start + 0.25, start + 0.5, signal_id=1 + start // 4))
    watch.add_row(row(25 * 11))
    (entry,), boxes = watch.snapshot().entries, watch.snapshot().boxes
    assert (entry.count, entry.period, entry.first_seen, entry.last_seen) == (4, pytest.approx(2), 0, 6.5)
    assert sorted((box.start, box.end) for box in boxes) == [(2, 2.5), (4, 4.5), (6, 6.5)]
    assert {(box.key, box.band) for box in boxes} == {(entry.key, (100.19e6, 100.21e6))}


def test_a_map_finds_its_row_whichever_comes_first():
    watch, first, second = DashboardState(10), report(0, 1), report(0, 1, signal_id=2, frequency=99.7e6)
    watch.add_attribution(attribution(first, reading="early"))
    watch.add_report(first)
    watch.add_report(second)
    watch.add_attribution(attribution(second, reading="late"))
    sketches = [watch.details(entry.key)[1] for entry in watch.snapshot().entries]
    assert [sketch.reading for sketch in sketches] == ["late", "early"]
    assert sketches[0].weighty.tolist() == [[1024, 2048]] and sketches[0].close_up == slice(1408, 1664)


def test_memory_stops_growing():
    watch, sizes = DashboardState(10), []
    for number in range(3 * MOST_BOXES):
        signal = report(number, number + 0.1, signal_id=number, frequency=1e8 + number % 50 * 1e5)
        for each in (signal, report(number, number + 1, signal_id=None, frequency=number)):
            watch.add_report(each)
        watch.add_attribution(attribution(report(0, 1, signal_id=number + number % 2 * 10**6)))
        watch.add_row(row(number, centre=number))
        if number in (1.5 * MOST_BOXES, 3 * MOST_BOXES - 1):
            sizes.append(len(pickle.dumps({k: v for k, v in vars(watch).items() if k not in ("_lock", "_emitters")})))
    assert sizes[1] < 1.01 * sizes[0] < 10e6 and len(watch.snapshot().entries) <= 2 * MOST_ROWS
