import numpy as np
import pytest
from support.monitor import EPOCH_NS, batch

from quat_gpu_node.monitor.history import CAPACITY, RowRing
from quat_gpu_node.monitor.rows import AFTER_INVALID, GAP, ROW, WRAPS, Plotter
from quat_gpu_node.monitor.thinning import Thinner
from quat_gpu_node.timeline.live_axis import LiveAxis

LEVEL = (0, 0, 0)


def plotted(whole, size=None):
    plotter, size = Plotter(LiveAxis(EPOCH_NS)), size or len(whole)
    return np.concatenate(
        [plotter.rows(whole.take(slice(at, at + size))) for at in range(0, len(whole), size)]
    )


def marked(rows, mark):
    return np.flatnonzero(rows["marks"] & mark).tolist()


@pytest.mark.parametrize("size", [1, 7, None])
def test_lines_break_at_wraps_gaps_and_invalid_samples_wherever_batches_are_cut(size):
    seconds, angles = np.arange(100) / 100, np.zeros((100, 3))
    seconds[70:] += 0.2
    angles[:, 2] = 170.25 + np.arange(100) / 2
    angles[40] = np.nan
    rows = plotted(batch(seconds, angles), size)
    assert rows["time"] == pytest.approx(seconds)
    assert (marked(rows, WRAPS[0]), marked(rows, WRAPS[2]), marked(rows, GAP)) == ([], [20], [70])
    assert marked(rows, AFTER_INVALID) == [41]


def test_the_flip_over_a_pole_breaks_the_line_but_a_spike_does_not():
    over = plotted(batch([0, 0.01], [(10, 89, 20), (11, 91, 21)]))
    spike = plotted(batch([0, 0.01, 0.02], [LEVEL, (170, 0, 0), LEVEL]))
    assert marked(over, WRAPS[0]) == marked(over, WRAPS[2]) == [1]
    assert not spike["marks"].any()


def test_no_line_leads_to_the_angles_that_are_snapped_on_the_pole():
    rows = plotted(batch([0, 0.01, 0.02, 0.03], [(10, pitch, 40) for pitch in (89.8, 89.9, 90, 89.9)]))
    assert marked(rows, WRAPS[0]) == marked(rows, WRAPS[2]) == [2, 3]


@pytest.mark.parametrize(
    "stamps",
    [
        pytest.param([-5000, -4999.9, -4999.8, -4999.7], id="another clock"),
        pytest.param([0, 0.1, -60, -59.9], id="a looped bag"),
        pytest.param([0, 0.1, 1e8, 0.3], id="one wild stamp"),
        pytest.param([0, 0, 0, 0], id="a stuck stamp"),
        pytest.param([0, 0, 0.2, 0.2], id="each stamp twice"),
        pytest.param([-EPOCH_NS / 1e9] * 4, id="stamps of zero"),
    ],
)
@pytest.mark.parametrize("size", [1, None])
def test_receive_times_stand_in_for_unusable_stamps(stamps, size):
    received = [0, 0.1, 0.2, 0.3]
    assert plotted(batch(stamps, LEVEL, received=received), size)["time"] == pytest.approx(received)


def test_a_slow_start_is_no_run_of_gaps():
    seconds = np.r_[np.arange(600) / 10, 60 + np.arange(600) / 200]
    assert not marked(plotted(batch(seconds, LEVEL)), GAP)


def test_good_stamps_win_over_bursty_receive_times():
    stamps = np.arange(100) / 100
    rows = plotted(batch(stamps, LEVEL, received=np.ceil(stamps * 5) / 5 + 0.05))
    assert rows["time"] == pytest.approx(stamps)
    assert not marked(rows, GAP)


@pytest.mark.parametrize("size", [1, None])
def test_time_never_runs_back(size):
    rows = plotted(batch([0, 0.02, 0.01, 0.03], LEVEL, received=[0, 0.02, 0.021, 0.03]), size)
    assert rows["time"] == pytest.approx([0, 0.02, 0.02, 0.03])


def test_history_gives_the_rows_asked_for_as_far_as_it_holds_them():
    history, random = RowRing(), np.random.default_rng(0)
    for size in (1, 5000, CAPACITY - 5001, 3, CAPACITY + 17, *random.integers(1, 40_000, 8)):
        rows = np.zeros(size, ROW)
        rows["time"] = np.arange(history.total, history.total + size) / 250
        history.add(rows, np.zeros(size, np.int64))
        for first in (-5, 0, history.total - 2, history.total, history.total + 9):
            numbers = np.arange(max(first, history.total - CAPACITY, 0), history.total)
            assert np.array_equal(history.since(first)["time"], numbers / 250)


def thinned(rows, most):
    thinner = Thinner()
    for block in np.array_split(rows, 13):
        thinner.add(block)
        while thinner.kept > most:
            thinner.coarsen()
    return thinner.rows()


def test_thinning_keeps_each_one_sample_event_and_invents_none():
    count = 200_000
    seconds, angles = np.arange(count) / 1000, np.random.default_rng(1).normal(0, 0.5, (count, 3))
    angles[:, 2] += 180  # It wraps at every other sample.
    events = {1234: (40, 0, 180), 50_001: (0, -25, 180), 77_777: (0, 0, 150), 99_999: (0, 90, 0)}
    for row, values in events.items():
        angles[row] = values
    angles[150_000] = np.nan
    seconds[180_000:] += 3
    rows = plotted(batch(seconds, angles))
    kept = thinned(rows, 2000)

    assert 500 < len(kept) <= 2000
    numbers = rows["time"].searchsorted(kept["time"])
    assert {0, *events, 179_999, 180_000, count - 1} <= set(numbers)
    assert np.array_equal(kept["rpy"], rows["rpy"][numbers], equal_nan=True)
    assert numbers[marked(kept, GAP | AFTER_INVALID)].tolist() == [numbers[numbers > 150_000][0], 180_000]
    wraps = np.flatnonzero(np.abs(np.diff(kept["rpy"][:, 2])) > np.pi) + 1
    assert len(wraps) and set(wraps) <= set(marked(kept, WRAPS[2]))


def test_a_short_stream_is_not_thinned():
    rows = plotted(batch(np.arange(500) / 100, LEVEL))
    assert thinned(rows, 500).tobytes() == rows.tobytes()


@pytest.mark.parametrize("before", [0, CAPACITY - 6])
@pytest.mark.parametrize(("stamps", "stamp"), [([1, 2, 3, 4] * 2, 2), ([7] * 8, 7)], ids=["looping", "stuck"])
def test_a_jump_is_found_by_its_stamp(stamps, stamp, before):
    history, rows = RowRing(), np.zeros(before + 8, ROW)
    rows["time"], rows["quat"] = np.arange(-before, 8), (0, 0, 0, 1)
    rows["quat"][-3:] = 0, 0, 0.6, 0.8
    history.add(rows, np.array([0] * before + stamps))
    assert history.time_of_jump(stamp) == 5 and history.time_of_jump(99) is None
