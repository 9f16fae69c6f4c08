"""One zero for plots and findings, and streams on one clock in step."""

import base64
import json
import re
import time

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import messages
from support.bags import START_NS, Message, write_mcap
from support.monitor import EPOCH_NS, batch
from support.recordings import shared_recording

from quat_gpu_node.cli import main
from quat_gpu_node.health.counters import Ledger
from quat_gpu_node.health.status import Finding, Level, Status
from quat_gpu_node.monitor.rows import GAP, ROW, Plotter
from quat_gpu_node.monitor.time_axis import TimeAxis

WALL = np.arange(600) / 10


def scene(tmp_path, *arguments):
    path = tmp_path / "out.html"
    assert main(["report", *map(str, arguments), "-o", str(path)]) == 0
    found = json.loads(re.search(r'id="report">(.*?)</script>', path.read_text("utf-8"))[1])
    return found, {s["name"]: np.frombuffer(base64.b64decode(s["rows"]), ROW) for s in found["streams"]}


@pytest.mark.parametrize("size", [1, 600], ids=["live", "recorded"])
@pytest.mark.parametrize("second", [slice(350, None), slice(5, None, 170)], ids=["late", "rare"])
@pytest.mark.parametrize(
    "clock",
    [np.where(WALL < 10, WALL, np.maximum(WALL - 3, 10)), WALL * 0.3, WALL * 4, WALL % 14],
    ids=["paused", "slow", "fast", "looping"],
)
def test_streams_on_one_clock_stay_in_step(clock, second, size):
    axis, whole = TimeAxis(EPOCH_NS), batch(clock - 5000, (0, 0, 0), received=WALL)
    moving = np.flatnonzero(np.diff(clock, prepend=-1))
    streams = [(Plotter(axis), rows, {}) for rows in (moving, np.intersect1d(moving, np.arange(600)[second]))]
    for first in range(0, 600, size):
        for plotter, rows, times in streams:
            if len(rows := rows[(rows >= first) & (rows < first + size)]):
                times.update(zip(rows, plotter.rows(whole.take(rows))["time"], strict=True))
    (*_, steady), (*_, other) = streams
    assert len(other) > 2 and other == pytest.approx({row: steady[row] for row in other})


@pytest.mark.parametrize("options", [[], ["--start", "20"]])
@pytest.mark.parametrize("lag_s", [0, 5000])
def test_a_gap_has_one_time_on_the_plot_and_in_its_finding(tmp_path, options, lag_s):
    def imu(topic, hundredths):
        time_ns = START_NS + hundredths * 10**7
        quat = Rotation.from_euler("z", 90 * (hundredths >= 4000), degrees=True).as_quat()
        return Message(topic, messages.IMU, time_ns, messages.imu(quat, time_ns - lag_s * 10**9))

    written = [imu("/other", 0), *(imu("/imu", t) for t in range(1200, 4500, 2) if not 3500 < t < 3700)]
    write_mcap(tmp_path / "a.mcap", written)
    found, rows = scene(tmp_path, tmp_path / "a.mcap", "--topic", "/imu", *options)
    [after] = np.flatnonzero(rows["/imu"]["marks"] & GAP)
    assert rows["/imu"]["time"][after - 1] == pytest.approx(35)
    notes = {note["code"]: note for note in found["notes"]}
    assert "at 35.0 s" in notes["gaps"]["message"] and notes["jumps"]["at"] == pytest.approx(40)
    assert found["streams"][0]["jumps"] == [pytest.approx([40, np.pi / 2])]


def test_a_localiser_is_in_step_with_the_odometry(tmp_path):
    _, rows = scene(tmp_path, shared_recording("nav2_turtlebot.mcap"))
    amcl = rows["/amcl_pose"]
    nearest = np.abs(amcl["time"] - 52.69).argmin()
    assert np.degrees(amcl["rpy"][nearest, 2]) == pytest.approx(-91, abs=1)
    assert rows["/odom"]["time"][0] == pytest.approx(0, abs=0.1)


def test_inputs_on_different_clocks_each_start_at_zero(tmp_path):
    for name, start in (("boot", 12), ("wall", 1_700_000_000)):
        lines = [f"{start + second},0,0,0,1" for second in range(10)]
        (tmp_path / f"{name}.csv").write_text("\n".join(["time_s,qx,qy,qz,qw", *lines]))
    found, rows = scene(tmp_path, tmp_path / "boot.csv", tmp_path / "wall.csv")
    assert [stream["time"].tolist() for stream in rows.values()] == [pytest.approx(range(10), abs=1e-5)] * 2
    assert any("another clock" in note["message"] for note in found["notes"])


def test_nothing_is_live_beside_no_data(board, clock):
    board.add("/node", None, batch([0, 33], (0, 0, 0), topic="/pose"))
    clock.now += 11
    board.add("/node", None, batch([0, 0.01], (0, 0, 0), topic="/queued"))
    board.report("/node", [Status("/queued", [Finding(Level.WARN, "no_data", "no data for 60 s")], {})])
    assert [stream.stale for stream in board.scene().streams] == [True, True]
    clock.now += 4
    assert all("The node /node" in stream.why_stale for stream in board.scene().streams)


def test_a_finding_after_a_restart_of_the_clock_is_where_the_plot_has_it(tmp_path):
    def imu(tick):
        stamp_ns = (1 + tick % 1000) * 10**7
        return Message("/imu", messages.IMU, START_NS + tick * 10**7, messages.imu(stamp_ns=stamp_ns))

    write_mcap(tmp_path / "a.mcap", [imu(tick) for tick in range(2000) if not 1500 < tick < 1700])
    found, rows = scene(tmp_path, tmp_path / "a.mcap")
    assert rows["/imu"]["time"][np.diff(rows["/imu"]["time"]).argmax()] == pytest.approx(15)
    assert {note["code"]: note["at"] for note in found["notes"]}["gaps"] == pytest.approx(15)


def test_live_an_event_is_told_by_its_age(monkeypatch):
    ledger = Ledger(live=True)
    ledger.open.events("gaps", np.array([2.0]), np.array([500.0]))
    assert ledger.close().worst["gaps"].when == "just now"
    later = time.monotonic() + 3
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: later)
        assert ledger.close().worst["gaps"].when == "3 s ago"
