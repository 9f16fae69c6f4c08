import numpy as np
import pytest

from quat_gpu_node.timeline.history import NEVER, NO_RUN, Columns, History

MS = 10**6


def rows(stamps_ms):
    stamp_ns, count = np.array(stamps_ms) * MS, len(stamps_ms)
    quat = np.arange(4 * count, dtype=np.float32).reshape(-1, 4)
    return Columns(stamp_ns, np.arange(count) * MS, quat, np.empty((count, 0)), np.zeros(count, np.int32))


def filled(stamps_ms):
    (history := History()).extend(rows(stamps_ms))
    return history


@pytest.mark.parametrize("seed", range(20))
def test_rows_added_in_bulk_end_up_as_those_added_one_by_one(seed):
    steps = np.random.default_rng(seed).choice([10, 0, -20, -300, 310, -20_000], 300, p=[0.9] + [0.02] * 5)
    given, singly = rows(steps.cumsum()), History()
    for stamp_ns, log_time_ns, quat, _, label in zip(*given, strict=True):
        singly.add(int(stamp_ns), int(log_time_ns), quat.tobytes(), b"", int(label))
    assert vars(filled(steps.cumsum())) == vars(singly)


def test_one_stamp_and_many_are_bracketed_as_by_interpolation():
    stamps = np.random.default_rng(0).integers(1, 30, 50).cumsum()
    history, asked = filled(stamps), np.arange(stamps[-1] + 1)
    before, after, fraction, covered = history.brackets(asked * MS, asked, 20 * MS)
    place = np.interp(asked, stamps, np.arange(50))
    gap = stamps[np.ceil(place).astype(int)] - stamps[place.astype(int)]
    assert covered.tolist() == ((asked >= stamps[0]) & (gap <= 20)).tolist()
    np.testing.assert_allclose((before + fraction)[covered], place[covered])
    for row, ms in enumerate(asked.tolist()):
        expected = (before[row], after[row], fraction[row]) if covered[row] else NEVER
        assert history.bracket(ms * MS, NO_RUN, 20 * MS) == expected
    assert history.bracket(int(stamps[-1]) * MS + 1, NO_RUN, 20 * MS) is None


@pytest.mark.parametrize(
    ("stamps_ms", "latest_run"),
    [
        ([1000, 1020, 1010], [1000, 1010, 1020]),
        ([1000, 2000, 0, 20, 40], [0, 20, 40]),
        ([0, 1000, 2000, 3000, 0, 1000, 2000, 3000, 4000], [0, 1000, 2000, 3000, 4000]),
        ([1200, 1000, 1220, 1020, 1240], [1000, 1020, 1200, 1220, 1240]),
        ([60_000, 5, 60_020], [5, 60_020]),
        ([10_000, *range(8000, 9200), 30_000], [*range(8000, 9200), 30_000]),
    ],
    ids=["late", "a loop", "a slow loop", "two publishers", "a stray stamp", "three recordings"],
)
def test_a_jump_back_starts_a_run_unless_the_stamps_return(stamps_ms, latest_run):
    history = filled(stamps_ms)
    assert len(history) == len(stamps_ms)
    assert [ns // MS for ns in history.stamps[history.latest_run]] == latest_run
