import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from support import messages
from support.bags import IMU, START_NS, Message, imu_messages, write_mcap

LEVEL, LOCKED, ZERO = (0, 0, 0, 1), (0, 0.5**0.5, 0, 0.5**0.5), (0, 0, 0, 0)


@pytest.fixture
def fleet(tmp_path):
    """Their names sort the other way from their ranks."""
    folder = tmp_path / "fleet"
    folder.mkdir()
    for name, quat in {
        "a_unchecked": LEVEL,
        "b_warning": LOCKED,
        "c_error": ZERO,
        "d_damaged": LEVEL,
    }.items():
        write_mcap(folder / f"{name}.mcap", imu_messages([quat] * 50))
    damaged = folder / "d_damaged.mcap"
    damaged.write_bytes(damaged.read_bytes()[:-100])
    (folder / "e_\x1b[2Jfailed.mcap").touch()
    return folder


def test_recordings_are_ranked_kept_and_skipped(quat_gpu, fleet, tmp_path):
    kept = tmp_path / "health.json"
    first = quat_gpu("check", fleet, "-o", kept, "-j1")
    summary = json.loads(kept.read_text())
    verdicts = ["failed", "damaged", "error", "warning", "unchecked"]
    assert [row["verdict"] for row in summary["recordings"]] == verdicts
    assert all(row["verdict"] in row["recording"] for row in summary["recordings"])
    assert [line.split()[1] for line in first.out.splitlines()[1:6]] == verdicts
    assert first.status == 2 and "\x1b" not in first.out and tmp_path.name not in kept.read_text()

    alone = json.loads(quat_gpu("check", fleet / "b_warning.mcap", "--json").out)
    assert summary["recordings"][3]["result"]["topics"] == alone["topics"]

    again = quat_gpu("check", fleet, "-o", kept, "--json")
    assert json.loads(again.out) == summary and "4 of 5 recordings already done" in again.said
    assert "already done" not in quat_gpu("check", fleet, "-o", kept, "--near-lock-deg", 70, "-j1").said


def test_the_exit_status_is_the_worst(quat_gpu, fleet, tmp_path):
    def status(letters, *options):
        inputs = fleet.glob(f"[{letters}]_*")
        return quat_gpu("check", *inputs, "-o", tmp_path / "health.json", "-j1", *options).status

    assert [status("abcd"), status("abc"), status("ab", "--strict"), status("ab")] == [3, 1, 1, 0]


def test_another_file_is_never_replaced(quat_gpu, fleet):
    bag = (fleet / "a_unchecked.mcap").rename(fleet / "bag.json")
    before = bag.read_bytes()
    ended = quat_gpu("check", fleet, "-o", bag, "--force")
    assert (ended.status, bag.read_bytes()) == (2, before) and "not replaced" in ended.said


def write_resting_imu(path, day, bias_deg_s, *, has_gaps):
    rng, rows = np.random.default_rng(day), np.arange(200)
    times = START_NS + day * 86_400 * 10**9 + (rows + has_gaps * (rows // 90) * 9) * 40_000_000
    gyro = rng.normal((np.radians(bias_deg_s), 0, 0), 0.002, (len(rows), 3))
    accel = rng.normal((0, 0, 9.81), 0.02, (len(rows), 3))
    quats = rng.normal(LEVEL, 1e-4, (len(rows), 4))
    path.parent.mkdir(exist_ok=True)
    write_mcap(
        path,
        [
            Message("/imu/data", IMU, time, messages.imu(tuple(q), time, gyro=tuple(g), accel=tuple(a)))
            for time, q, g, a in zip(times.tolist(), quats, gyro, accel, strict=True)
        ],
    )


def test_among_50_bags_a_rising_bias_ranks_above_gaps(quat_gpu, tmp_path):
    for robot, day in np.ndindex(5, 10):
        bias = 0.3 * (day + 1) if robot == 3 else 0.2
        write_resting_imu(tmp_path / f"r{robot}/{9 - day}.mcap", day, bias, has_gaps=robot < 2 and day == 4)
    ended = quat_gpu("check", tmp_path, "-j1", "-o", tmp_path / "health.parquet")
    rows = pq.read_table(tmp_path / "health.parquet").to_pylist()
    ranked = [row["recording"] for row in rows]
    assert ranked[:10] == [*(f"r3/{run}.mcap" for run in range(8)), "r0/5.mcap", "r1/5.mcap"]
    assert rows[0]["gyro_bias_deg_s"] == pytest.approx(3, abs=0.05) and "gaps" in rows[8]["codes"]
    assert [row["recording"] for row in rows if "worsens" in row["codes"]] == ["r3/0.mcap"]
    assert "worsens: r3/0.mcap: /imu/data: gyro_bias_deg_s rose from 0." in ended.out
    assert ended.out.count("stands apart: r3/") == 1 and "(and in 7 more in that folder)" in ended.out
