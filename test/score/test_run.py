"""A small seeded part of the score, on this checkout."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from bench.score import product, report
from bench.score.outputs import imu_errors
from bench.score.simulation.bag import write_bag
from bench.score.simulation.scenarios import scenario


def test_the_true_settings_leave_only_the_filter_s_own_error(tmp_path):
    plan = scenario(3)
    drive, _ = plan.drive(2, 60)
    write_bag(tmp_path / "drive.mcap", {"": drive})

    def errors(settings):
        topics = product.output(tmp_path / "drive.mcap", topics=["/imu/data"], **settings)
        return imu_errors(drive, topics["/imu/data"], settings)

    before, after = errors({}), errors(plan.true_settings)
    assert before["time"] == pytest.approx(plan.robot.late_s, abs=1e-3) and before["orientation"] > 45
    assert (
        after["time"] < 1e-3 and after["orientation"] < 1.5 and after["gyro"] < 0.2 and after["accel"] < 0.1
    )


def test_the_command_scores_a_few_robots():
    command = [sys.executable, "-m", "bench.score", "--robots", "7", "--jobs", "1"]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)

    def share(question):
        found = re.search(rf"{re.escape(report.QUESTIONS[question])} \| (\d+) of (\d+) \(\d+%\) \|", printed)
        return int(found[1]), int(found[2])

    assert share("read") == (7, 7)
    true, judged = share("observation")
    assert true >= 0.75 * judged >= 3
    assert share("gross")[1] >= 1 and share("harmless file")[0] >= 1 and share("interval")[0] >= 1
