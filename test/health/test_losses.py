import pytest

from quat_gpu_node.health.measure.losses import Losses

A, B, BOTH, NONE = {b"a"}, {b"b"}, {b"a", b"b"}, set()


@pytest.mark.parametrize(
    ("reports", "lost", "is_lower_bound"),
    [
        ([([1, 2, 5], A), ([11], A)], 7, False),
        ([([50, 51, 54], A), ([60], A)], 7, True),
        ([([], A)], 0, True),
        ([([1, 2, 9], NONE)], 6, False),
        ([([1, 2], A), ([], NONE), ([], B), ([70, 71], B)], 0, True),
        ([([1, 2], A), ([3, 900], BOTH)], 0, True),
        ([([500], A), ([502, 1, 503], A)], 0, True),
    ],
)
def test_only_one_publisher_s_gaps_are_losses(reports, lost, is_lower_bound):
    losses = Losses()
    losses.settle(A)
    for numbers, publishers in reports:
        if numbers:
            losses.see(numbers)
        losses.settle(publishers)
    assert (losses.lost, losses.is_lower_bound) == (lost, is_lower_bound)


@pytest.mark.parametrize(("numbers", "pause_s", "lost"), [([], 6, 1), ([], 1, 0), ([1, 2], 6, 0)])
def test_a_gap_after_a_pause_is_a_loss_where_no_numbers_say_otherwise(numbers, pause_s, lost):
    losses = Losses()
    if numbers:
        losses.see(numbers)
    for now_s, gaps in (
        (0, 0),
        (1, 1),
        (1 + pause_s, 1),
        (2 + pause_s, 2),
        (3 + pause_s, 2),
        (4 + pause_s, 3),
    ):
        losses.see_report(now_s, gaps)
    assert losses.lost == lost
