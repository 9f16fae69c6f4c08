import numpy as np
import pytest

from quat_gpu_node.timeline.period import Dropouts, Pace

TAKEN = np.arange(400) / 100
RANDOM = np.random.default_rng(0).random(400)


@pytest.mark.parametrize(
    ("seconds", "period", "in_bursts"),
    [
        pytest.param(TAKEN, 0.01, False, id="even"),
        pytest.param(TAKEN + RANDOM * 0.004, 0.01, False, id="jitter"),
        pytest.param(TAKEN[RANDOM > 0.3], 0.01, False, id="losses"),
        pytest.param(TAKEN + 60 * (TAKEN > 2), 0.01, False, id="a gap"),
        pytest.param(np.where((TAKEN > 1) & (TAKEN < 1.8), 1.8, TAKEN), 0.01, False, id="a backlog"),
        pytest.param(np.ceil(TAKEN * 15) / 15 + TAKEN * 1e-3, 0.01, True, id="bursts"),
        pytest.param(np.floor(TAKEN), 0.01, True, id="whole seconds"),
        pytest.param(np.minimum(TAKEN, 1) * 8 + np.maximum(TAKEN, 1), 0.01, False, id="a new rate"),
        pytest.param(TAKEN * 0, 0, False, id="stuck"),
        pytest.param(TAKEN[:1], 0, False, id="one sample"),
    ],
)
def test_the_period_is_that_at_which_samples_were_taken(seconds, period, in_bursts):
    pace = Pace.of(np.diff(np.rint(seconds * 1e9).astype(int)))
    assert (pace.period_ns / 1e9, pace.in_bursts) == (pytest.approx(period, rel=0.02), in_bursts)


@pytest.mark.parametrize("cuts", [1, 7, 400])
@pytest.mark.parametrize(
    ("milliseconds", "dropouts"),
    [
        pytest.param([70] * 100 + [600] * 12 + [12_000], range(100, 113), id="one after another"),
        pytest.param(([10] * 30 + [300]) * 20, range(30, 620, 31), id="recurring"),
        pytest.param(([0.1] * 3 + [150]) * 30 + [900], [120], id="among bursts"),
        pytest.param(([0] * 99 + [1000]) * 6, [], id="whole seconds"),
        pytest.param([500, 600, 200_000, 1000] * 9, [], id="goals"),
    ],
)
def test_dropouts_are_found_wherever_batches_are_cut(milliseconds, dropouts, cuts):
    finder, found = Dropouts(0.1), []
    for rows in np.array_split(np.arange(len(milliseconds)), min(cuts, len(milliseconds))):
        found += rows[finder.find((np.array(milliseconds)[rows] * 1e6).astype(int))].tolist()
    assert found == list(dropouts)
