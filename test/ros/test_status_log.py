"""Which reports make a line in the log. This needs no ROS."""

import numpy as np
import pytest

from quat_gpu_node.health.status import Finding, Level, Status
from quat_gpu_node.ros.node.status_log import LONGEST_HOLD, SHORTEST_HOLD, StatusLog

OK, WARN, ERROR = Level


def logged(levels):
    """Each line as (report number, level), for a finding that has these levels or is absent."""
    log = StatusLog()
    reports = (
        [Status("/imu", [] if level is None else [Finding(level, "gaps", f"{second} gaps")], {})]
        for second, level in enumerate(levels)
    )
    return [(second, level) for second, report in enumerate(reports) for level, _ in log.lines(report)]


@pytest.mark.parametrize("after", [None, OK], ids=["gone", "a note"])
def test_a_fault_has_one_line_when_it_starts_and_one_when_it_clears(after):
    assert logged([after, *[ERROR] * 500, *[after] * 500]) == [(1, ERROR), (500 + SHORTEST_HOLD, OK)]


def test_a_higher_level_is_logged_once():
    assert logged([WARN, ERROR] * 50) == [(0, WARN), (1, ERROR)]


@pytest.mark.parametrize("period", [2, 3, 7, 30, 120, LONGEST_HOLD])
def test_an_hour_of_flicker_makes_few_lines_and_ends_cleared(period):
    levels = [WARN if second % period == 0 else None for second in range(3600)]
    lines = logged(levels + [None] * LONGEST_HOLD)
    assert 2 <= len(lines) <= 18
    assert [level for _, level in lines] == [WARN, OK] * (len(lines) // 2)


@pytest.mark.parametrize("seed", range(5))
def test_the_log_never_calls_a_present_fault_cleared(seed):
    random = np.random.default_rng(seed)
    is_present = np.repeat(np.arange(60) % 2 == 0, random.geometric(1 / random.choice([2, 20, 400], 60)))
    lines, last = dict(logged([WARN if each else None for each in is_present])), OK
    for second, present in enumerate(is_present):
        last = lines.get(second, last)
        assert last == WARN or not present


def test_a_long_calm_makes_it_clear_quickly_again():
    flicker, calm = [WARN, None, None, None, None] * 20, [None] * (LONGEST_HOLD + 1)
    start = len(flicker + calm)
    assert logged([*flicker, *calm, WARN, *calm])[-2:] == [(start, WARN), (start + SHORTEST_HOLD, OK)]


def test_inputs_and_codes_are_apart_and_a_removed_input_clears():
    log, findings = (
        StatusLog(),
        [Finding(WARN, "gaps", "x"), Finding(ERROR, "no_transform", "no frame '\x1b[2J'")],
    )
    started = log.lines([Status(name, findings, {}) for name in ("/a", "/b")])
    assert [level for level, _ in started] == [ERROR, WARN] * 2
    assert started[0][1] == r"/a: no frame '\x1b[2J' [no_transform]"
    later = [line for _ in range(10) for line in log.lines([Status("/a", findings, {})])]
    assert later == [(OK, "/b: cleared [no_transform]"), (OK, "/b: cleared [gaps]")]


def test_findings_with_one_code_share_a_line():
    findings = [Finding(WARN, "device_note", text) for text in ("no GPU", "llvmpipe failed")]
    lines = StatusLog().lines([Status("device", findings, {})])
    assert lines == [(WARN, "device: no GPU; llvmpipe failed [device_note]")]
