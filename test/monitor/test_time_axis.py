"""One zero for plots and findings, and streams on one clock in step."""

import base64
import json
import time

import numpy as np
import pytest
from support import health
from support.bags import START_NS, write_mcap
from support.monitor import EPOCH_NS, batch, imu_message, scene_of
from support.offline import deserialized
from support.recordings import shared_recording

import quat_gpu_node as qg
from quat_gpu_node.cli import main
from quat_gpu_node.health.measure.tally import Ledger, Worst
from quat_gpu_node.health.status import Finding, Level, Status
from quat_gpu_node.monitor.board import Wanted
from quat_gpu_node.monitor.rows import DROPOUT, GAP, ROW, Plotter
from quat_gpu_node.timeline.axis import Arrivals, Placement
from quat_gpu_node.timeline.live_axis import LiveAxis

WALL = np.arange(600) / 10


def scene(tmp_path, *arguments):
    path = tmp_path / "out.html"
    assert main(["report", *map(str, arguments), "-o", str(path)]) == 0
    found = scene_of(path)
    return found, {s["name"]: np.frombuffer(base64.b64decode(s["rows"]), ROW) for s in found["streams"]}


@pytest.mark.parametrize("size", [1, 10])
@pytest.mark.parametrize("second", [slice(350, None), slice(5, None, 170)], ids=["late", "rare"])
@pytest.mark.parametrize(
    "clock",
    [np.where(WALL < 10, WALL, np.maximum(WALL - 3, 10)), WALL * 0.3, WALL * 4, WALL % 14],
    ids=["paused", "slow", "fast", "looping"],
)
def test_streams_on_one_clock_stay_in_step(clock, second, size):
    axis, whole = LiveAxis(EPOCH_NS), batch(clock - 5000, (0, 0, 0), received=WALL)
    moving = np.flatnonzero(np.diff(clock, prepend=-1))
    streams = [(Plotter(axis), rows, {}) for rows in (moving, np.intersect1d(moving, np.arange(600)[second]))]
    for first in range(0, 600, size):
        for plotter, rows, times in streams:
            if len(rows := rows[(rows >= first) & (rows < first + size)]):
                times.update(zip(rows, plotter.rows(whole.take(rows))["time"], strict=True))
    (*_, steady), (*_, other) = streams
    assert len(other) > 2 and other == pytest.approx({row: steady[row] for row in other})


@pytest.mark.parametrize("speed", [1, 0.5, 3])
@pytest.mark.parametrize("delays", [(0, 0.05), (0, 0.8), (0.3, 0)], ids=["early", "much earlier", "late"])
def test_a_slow_stream_stays_in_step_with_a_fast_one_in_every_lap(speed, delays):
    ticks = np.arange(4 * 745)
    axis, stamps = LiveAxis(EPOCH_NS), ticks % 745 / 50 - 5000
    streams = [batch(stamps, (0, 0, 0), received=ticks / 50 / speed + delay) for delay in delays]
    arrivals = [(0, tick) for tick in ticks[ticks % 745 % 50 == 0]] + [(1, tick) for tick in ticks[::5]]
    plotters, times = (Plotter(axis), Plotter(axis)), ({}, {})
    for which, tick in sorted(arrivals, key=lambda each: streams[each[0]].samples.log_time_ns[each[1]]):
        times[which][tick] = plotters[which].rows(streams[which].take([tick]))["time"][0]
    assert times[0] == pytest.approx({tick: times[1][tick] for tick in times[0]})
    assert (np.diff([*times[1].values()]) > 0).all()


def test_the_plots_stand_still_while_simulated_time_pauses_but_not_for_a_dead_sensor(board, clock):
    seconds, wall = np.arange(100) / 50, time.time() - EPOCH_NS / 1e9
    board.add("/node", None, batch(seconds - 5000, (0, 0, 0), topic="/simulated", received=seconds + wall))
    board.add("/node", None, batch(seconds + wall, (0, 0, 0), topic="/wall"))
    clock.now += 20
    simulated, real = board.scene().streams
    assert 0 < simulated.horizon - simulated.rows["time"][-1] < 4 and real.horizon is None


@pytest.mark.parametrize("options", [[], ["--start", "20"]])
@pytest.mark.parametrize("lag_s", [0, 5000])
def test_a_gap_has_one_time_on_the_plot_and_in_its_finding(tmp_path, options, lag_s):
    def imu(topic, hundredths):
        time_ns = START_NS + hundredths * 10**7
        return imu_message(topic, time_ns, time_ns - lag_s * 10**9, (0, 0, 90 * (hundredths >= 4000)))

    written = [imu("/other", 0), *(imu("/imu", t) for t in range(1200, 4500, 2) if not 3500 < t < 3700)]
    write_mcap(tmp_path / "a.mcap", written)
    found, rows = scene(tmp_path, tmp_path / "a.mcap", "--topic", "/imu", *options)
    [after] = np.flatnonzero(rows["/imu"]["marks"] & GAP)
    assert rows["/imu"]["time"][after - 1] == pytest.approx(35)
    notes = {note["code"]: note for note in found["notes"]}
    assert "at 35.0 s" in notes["gaps"]["message"] and notes["jumps"]["at"] == pytest.approx(40)
    jumps = [(e["at"], e["size"]) for e in found["streams"][0]["events"] if e["kind"] == "jumps"]
    assert jumps == [pytest.approx((40, np.pi / 2))]


@pytest.mark.parametrize("offset_s", [0, -5000])
@pytest.mark.parametrize(
    "clock",
    [lambda t: t * 0.3, lambda t: t * 4, lambda t: t % 14, lambda t: t - np.clip(t - 10, 0, 8)],
    ids=["slow", "fast", "looping", "paused"],
)
def test_a_time_on_the_page_is_a_time_for_start(tmp_path, clock, offset_s):
    """/imu jumps at 40 s, is tilted from 45 s and has a gap at 50 s. /late is received 0.6 s later."""
    wall = np.arange(60 * 50) / 50
    wall = wall[(np.diff(clock(wall), prepend=-1) != 0) & ((wall <= 50) | (wall >= 54))]

    def imu(topic, t, delay):
        stamp_ns, log_ns = (START_NS + round(s * 1e9) for s in (clock(t) + offset_s, t + delay))
        return imu_message(topic, log_ns, stamp_ns, (30 * (t > 44.995), 0, 90 * (t >= 40)))

    written = [*(imu("/imu", t, 0) for t in wall), *(imu("/late", t, 0.6) for t in wall[::2])]
    write_mcap(path := tmp_path / "a.mcap", sorted(written, key=lambda message: message.log_time_ns))
    found, rows = scene(tmp_path, path, "--max-tilt-deg", "25")
    assert rows["/imu"]["time"] == pytest.approx(wall, abs=0.002)
    assert rows["/late"]["time"] == pytest.approx(wall[::2], abs=0.002)
    for topic in rows:
        times = {note["code"]: note["at"] for note in found["notes"] if note["about"] == topic}
        assert [times[code] for code in ("jumps", "tilt", "gaps")] == pytest.approx([40, 45, 50], abs=0.041)
    _, rows = scene(tmp_path, path, "--start", "39.9", "--end", "40.1", "--topic", "/imu", "--force")
    assert rows["/imu"]["time"][rows["/imu"]["rpy"][:, 2] > 1][0] == pytest.approx(40, abs=0.002)


@pytest.mark.parametrize("with_prompt_topic", [False, True])
def test_start_takes_the_time_that_is_listed_for_an_event_of_a_late_stream(tmp_path, with_prompt_topic):
    """The yaw jumps at a stamp of 11.54 s, which is logged 0.4 s later."""
    ticks = range(START_NS, START_NS + 15 * 10**9, 2 * 10**7)
    written = [imu_message("/imu", t + 4 * 10**8, t, (0, 0, 90 * (t >= ticks[577]))) for t in ticks]
    written += [imu_message("/prompt", t, t) for t in ticks[:: 1 if with_prompt_topic else 1000]]
    write_mcap(path := tmp_path / "a.mcap", sorted(written, key=lambda message: message.log_time_ns))
    found, _ = scene(tmp_path, path)
    assert {note["code"]: note["at"] for note in found["notes"]}["jumps"] == pytest.approx(11.54)
    table = qg.read(path, topics=["/imu"], start=11.5, end=11.7).to_pydict()
    assert table["stamp_ns"] == list(ticks[575:586])
    assert (
        main(
            [
                "convert",
                str(path),
                "--start",
                "11.5",
                "--end",
                "11.7",
                "--keep",
                "-o",
                str(tmp_path / "b.mcap"),
            ]
        )
        == 0
    )
    kept = deserialized(tmp_path / "b.mcap")
    assert [log_ns for log_ns, _ in kept["/imu"]] == list(ticks[575:586])


def test_bursts_and_a_stall_of_the_recorder_leave_the_samples_evenly_spaced(tmp_path):
    taken = np.arange(3001) / 100
    received = np.where((taken > 10) & (taken < 13), 13, np.ceil(taken * 2) / 2)
    stamps, logs = ((1 + taken) * 1e9).round().astype(int), START_NS + (received * 1e9).astype(int)
    pairs = zip(stamps.tolist(), logs.tolist(), strict=True)
    write_mcap(tmp_path / "a.mcap", [imu_message("/imu", t, s) for s, t in pairs])
    assert scene(tmp_path, tmp_path / "a.mcap")[1]["/imu"]["time"] == pytest.approx(taken, abs=1e-6)


def test_a_findings_time_is_rounded_down():
    assert [Worst(1, at_s).when for at_s in (34.96, 35 - 1e-9)] == ["at 34.9 s", "at 35.0 s"]


def test_a_long_recording_is_placed_in_bounded_memory():
    arrivals, wall = Arrivals(), np.arange(100_000) / 5
    for part in np.split(wall, 10):
        arrivals.add(part * 0.3, batch(part * 0.3 - 5000, (0, 0, 0), received=part).samples)
    assert len(arrivals.knots) <= 20_000
    assert Placement(arrivals, arrivals.own_clock(), EPOCH_NS).of_seconds(wall * 0.3) == pytest.approx(wall)


def test_a_localiser_is_in_step_with_the_odometry(tmp_path):
    _, rows = scene(tmp_path, shared_recording("nav2_turtlebot.mcap"))
    amcl, odom = (
        qg.read(shared_recording("nav2_turtlebot.mcap"), topics=[topic]).to_pydict()
        for topic in ("/amcl_pose", "/odom")
    )
    # Its simulated time runs 0.7% slow. The localiser's first pose is older than the recording.
    in_step = np.interp(amcl["stamp_ns"], odom["stamp_ns"], rows["/odom"]["time"])
    assert rows["/amcl_pose"]["time"][1:] == pytest.approx(in_step[1:], abs=0.01)
    # The file has this pose 53.174 s after its first message, which is 52.8 s of simulated time.
    [turned] = rows["/amcl_pose"][np.abs(rows["/amcl_pose"]["time"] - 53.174) < 0.02]
    assert np.degrees(turned["rpy"][2]) == pytest.approx(-91.09, abs=0.01)
    logged = (np.array(odom["log_time_ns"]) - odom["log_time_ns"][0]) / 1e9
    assert np.percentile(np.abs(rows["/odom"]["time"] - logged), 95) < 0.02
    assert (rows["/odom"]["time"] < logged + 0.01).all()


def test_inputs_on_different_clocks_each_start_at_zero(tmp_path):
    for name, start in (("boot", 12), ("wall", 1_700_000_000)):
        lines = [f"{start + second},0,0,0,1" for second in range(10)]
        (tmp_path / f"{name}.csv").write_text("\n".join(["time_s,qx,qy,qz,qw", *lines]))
    found, rows = scene(tmp_path, tmp_path / "boot.csv", tmp_path / "wall.csv")
    assert [stream["time"].tolist() for stream in rows.values()] == [pytest.approx(range(10), abs=1e-5)] * 2
    assert any("another clock" in note["message"] for note in found["notes"])


def test_an_input_on_an_earlier_clock_has_not_fallen_silent(tmp_path):
    for name, start_ns in (("boot", 12 * 10**9), ("wall", START_NS)):
        times = range(start_ns, start_ns + 3 * 10**9, 2 * 10**7)
        written = [imu_message(f"/{name}", ns, ns) for ns in times]
        write_mcap(tmp_path / f"{name}.mcap", written)
    found, rows = scene(tmp_path, tmp_path / "boot.mcap", tmp_path / "wall.mcap")
    assert len(rows) == 2 and "no_data" not in [note["code"] for note in found["notes"]]


def test_nothing_is_live_beside_no_data(board, clock):
    board.add("/node", None, batch([0, 33], (0, 0, 0), topic="/pose"))
    clock.now += 11
    board.add("/node", None, batch([0, 0.01], (0, 0, 0), topic="/queued"))
    board.report("/node", [Status("/queued", [Finding(Level.WARN, "no_data", "no data for 60 s")], {})])
    assert [stream.stale for stream in board.scene().streams] == [True, True]
    clock.now += 4
    assert all("The node /node" in stream.why_stale for stream in board.scene().streams)


def test_a_slow_stream_is_stale_as_soon_as_its_node_is_silent(board, clock):
    board.add("/node", None, batch([0], (0, 0, 0), topic="/latched"))
    board.report("/node", [])
    clock.now += 4
    assert board.scene().streams[0].stale


def test_a_finding_after_a_restart_of_the_clock_is_where_the_plot_has_it(tmp_path):
    def imu(tick):
        stamp_ns = (1 + tick % 1000) * 10**7
        return imu_message("/imu", START_NS + tick * 10**7, stamp_ns)

    write_mcap(tmp_path / "a.mcap", [imu(tick) for tick in range(2000) if not 1500 < tick < 1700])
    found, rows = scene(tmp_path, tmp_path / "a.mcap")
    assert rows["/imu"]["time"][np.diff(rows["/imu"]["time"]).argmax()] == pytest.approx(15)
    assert {note["code"]: note["at"] for note in found["notes"]}["gaps"] == pytest.approx(15)


def test_live_an_event_is_told_by_the_age_of_its_start(monkeypatch):
    ledger = Ledger(5)
    ledger.open.events("gaps", np.array([2.0]), np.array([500.0]))
    assert ledger.close().worst["gaps"].when == "2 s ago"
    later = time.monotonic() + 3
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: later)
        assert ledger.close().worst["gaps"].when == "5 s ago"


def test_a_jump_that_the_checks_find_live_is_placed_on_its_row_and_ages(board, clock):
    seconds = np.arange(200) / 100
    turning = batch(seconds, np.outer(seconds >= 1.5, (0, 0, 60)), topic=health.TOPIC)
    board.add("/node", None, turning)
    board.report("/node", [health.Rig(health.POSE, live=True).feed(turning.samples).status()])
    [jump] = board.scene(Wanted({0: 0}, events=True)).streams[0].events
    assert (jump.at, jump.size) == pytest.approx((1.5, np.pi / 3))
    clock.now += 2
    board.report("/node", [])
    [note] = board.scene().notes
    assert (note.stream, note.age) == (0, 2)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ardrone_imu.bag", []),
        ("ardrone_imu.bag", ["--dropout-seconds", "0.5"]),
        ("nav2_turtlebot.mcap", []),
        ("px4_small.ulg", []),
    ],
)
def test_the_plots_mark_as_many_gaps_as_the_findings_count(tmp_path, capfd, name, options):
    _, rows = scene(tmp_path, shared_recording(name), *options)
    capfd.readouterr()
    main(["check", "--json", str(shared_recording(name)), *options])
    counted = {}
    for topic in json.loads(capfd.readouterr().out)["topics"]:
        pairs = {f"{topic['topic']} {p['frame_id']} → {p['child_frame_id']}": p for p in topic["frame_pairs"]}
        counted |= {
            stream: each["values"]["gaps"] for stream, each in (pairs or {topic["topic"]: topic}).items()
        }
    marked = {stream: np.count_nonzero(rows[stream]["marks"] & DROPOUT) for stream in rows}
    assert marked == {stream: counted[stream] for stream in rows}


@pytest.mark.parametrize(("values", "ends"), [({}, [1.3, 3]), ({"limit.dropout_seconds": "0.5"}, [3])])
def test_live_gaps_follow_the_nodes_setting(board, values, ends):
    board.add("/node", None, batch(np.arange(51) / 50, (0, 0, 0)))
    board.report("/node", [Status("/imu/data", [], values)])
    for seconds in (*np.arange(65, 101) / 50, 3):
        board.add("/node", None, batch([seconds], (0, 0, 0)))
    rows = board.scene(Wanted({0: 0})).streams[0].rows
    assert rows["time"][rows["marks"] & DROPOUT != 0] == pytest.approx(ends)
