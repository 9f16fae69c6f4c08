"""Pairs of frames and moving mounts from recordings, against SciPy."""

import itertools
import sys
import threading
import tracemalloc

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp
from support import messages
from support.bags import START_NS, Message, write_mcap
from support.messages import IMU, ODOMETRY, TF
from support.offline import by_python, deserialized, xyzw
from support.recordings import shared_recording
from support.rotations import quat_of

from quat_gpu_node.cli import main

MS = 10**6


def link(parent, child, yaw, ms, offset=(), *, logged=None, topic="/tf"):
    quat = yaw.as_quat() if isinstance(yaw, Rotation) else quat_of(0, 0, yaw)
    message = messages.tf([(parent, child, quat, offset)], START_NS + ms * MS)
    return Message(topic, TF, START_NS + (ms if logged is None else logged) * MS, message)


def static(parent, child, yaw, offset=(), ms=0):
    return link(parent, child, yaw, ms, offset, topic="/tf_static")


def reading(angles, ms, logged=None):
    message = messages.imu(tuple(quat_of(*angles)), START_NS + ms * MS)
    return Message("/imu", IMU, START_NS + (ms if logged is None else logged) * MS, message)


def milliseconds(result):
    return [(stamp - START_NS) // MS for stamp in result.columns["stamp_ns"]]


def xyz(vector):
    return vector.x, vector.y, vector.z


@pytest.fixture
def bag(tmp_path):
    def write(*recorded, name="drive.mcap"):
        return write_mcap(tmp_path / name, sorted(recorded, key=lambda message: message.log_time_ns))

    return write


@pytest.fixture
def drive(bag):
    """The map's correction is slow and stamped ahead, as AMCL's is. The heading is 30° + 1° each 10 ms."""
    corrections = (link("map", "odom", 30, ms, logged=ms - 300) for ms in range(0, 1201, 200))
    odometry = (link("odom", "base_link", ms / 10, ms) for ms in range(0, 1001, 20))
    readings = (reading((0, 0, 32 + ms / 10), ms) for ms in range(5, 1000, 10))
    return bag(*corrections, *odometry, *readings, static("base_link", "camera", 90))


def test_the_robot_in_the_map(convert, bag):
    path = bag(link("map", "odom", 30, 0), link("odom", "base_link", 15, 0))
    result = convert(path, tf_pairs=["map:base_link", "/base_link:/map"], degrees=True)
    assert (result.status, result.said) == (0, "")
    np.testing.assert_allclose(result.degrees, [(0, 0, 45), (0, 0, -45)], atol=1e-4)
    labels = result.stack("topic", "frame_id", "child_frame_id").tolist()
    assert labels == [["/tf", "map", "base_link"], ["/tf", "base_link", "map"]]


def test_a_sample_for_each_stamp_of_the_fastest_link_within_the_span(drive):
    result = by_python(drive, tf_pairs=["map:camera"], degrees=True, unwrap=True)
    assert milliseconds(result) == list(range(0, 1001, 20))
    np.testing.assert_allclose(result.degrees[:, 2], 120 + np.arange(51) * 2, atol=1e-4)
    part = by_python(drive, tf_pairs=["map:camera"], start=0.55, end=0.58)
    assert milliseconds(part) == [260, 280]


def test_ten_links_in_either_direction(bag, command, tmp_path):
    rng, recorded, poses = np.random.default_rng(0), [], []
    names = ["root", *"abcd"], ["root", *"efghij"]
    for number, (parent, child) in enumerate(pair for branch in names for pair in itertools.pairwise(branch)):
        times = [0, 1000] if number % 4 == 3 else list(range(-number, 1100, 7 + 9 * number))
        turns, offsets = Rotation.random(len(times), random_state=number), rng.normal(size=(len(times), 3))
        if number % 4 == 3:
            turns, offsets = turns[[0, 0]], offsets[[0, 0]]
            recorded.append(static(parent, child, turns[0], offsets[0]))
        else:
            recorded += (link(parent, child, turns[i], ms, offsets[i]) for i, ms in enumerate(times))
        poses.append((times, turns, offsets))
    path, at = bag(*recorded), np.arange(0, 1000, 7)

    def in_root(links):
        turn, offset = Rotation.identity(), 0
        for times, turns, offsets in links:
            offset += turn.apply(np.column_stack([np.interp(at, times, axis) for axis in offsets.T]))
            turn = turn * Slerp(times, turns)(at)
        return turn, offset

    (target, target_offset), (source, source_offset) = in_root(poses[:4]), in_root(poses[4:])
    result = by_python(path, tf_pairs=["d:j"])
    assert milliseconds(result)[: len(at)] == at.tolist()
    errors = source.inv() * target * Rotation.from_quat(result.quats[: len(at)])
    assert errors.magnitude().max() < 5e-6

    assert command(path, "--tf-pair=d:j", "--outputs=corrected", "-o", tmp_path / "out.mcap").status == 0
    written = deserialized(tmp_path / "out.mcap")["/quat_gpu_node/tf/d/j/corrected"][: len(at)]
    assert {(m.header.frame_id, m.child_frame_id) for _, m in written} == {("d", "j")}
    expected = target.inv().apply(source_offset - target_offset)
    np.testing.assert_allclose([xyz(m.transform.translation) for _, m in written], expected, atol=2e-5)


@pytest.mark.parametrize("pair", ["map:base_link", "left_wheel:map", "map:oakd_rgb_camera_optical_frame"])
def test_the_turtlebot_s_tree(pair):
    path, links = shared_recording("nav2_turtlebot.mcap"), {}
    for topic in ("/tf", "/tf_static"):
        for transform in (each for _, message in deserialized(path)[topic] for each in message.transforms):
            stamp = transform.header.stamp
            _, quats = links.setdefault(transform.child_frame_id, (transform.header.frame_id, {}))
            quats.setdefault(stamp.sec * 10**9 + stamp.nanosec, xyzw(transform.transform.rotation))
    result = by_python(path, tf_pairs=[pair])
    assert (result.status, result.said, len(result.quats) > 2500) == (0, "", True)

    def in_map(frame):
        if frame not in links:
            return Rotation.identity()
        parent, quats = links[frame]
        turns = Rotation.from_quat([*quats.values()])
        return in_map(parent) * (
            Slerp([*quats], turns)(result.columns["stamp_ns"]) if quats.keys() - {min(quats)} else turns[0]
        )

    target, source = map(in_map, pair.split(":"))
    assert (source.inv() * target * Rotation.from_quat(result.quats)).magnitude().max() < 5e-6


def test_a_pair_in_both_roles_of_a_comparison(convert, drive):
    against_pair = convert(drive, topics=["/imu"], relative_to="/map:/base_link", degrees=True)
    np.testing.assert_allclose(against_pair.degrees[:, 2], [2] * 100, atol=1e-3)
    against_imu = convert(drive, tf_pairs=["map:base_link"], relative_to="/imu", degrees=True)
    np.testing.assert_allclose(against_imu.degrees[:, 2], [-2] * 49, atol=1e-3)
    against_static = convert(drive, topics=["/imu"], relative_to="base_link:camera", degrees=True)
    np.testing.assert_allclose(against_static.degrees[:, 2], np.arange(100) - 57.5, atol=1e-3)
    apart = convert(drive, tf_pairs=["map:camera"], relative_to="map:base_link", relative_input=str(drive))
    np.testing.assert_allclose(apart.columns["angle"], [np.pi / 2] * 51, atol=1e-5)


def test_a_sensor_s_settings_do_not_reach_a_pair_beside_it(drive):
    result = by_python(
        drive, topics=["/imu"], tf_pairs=["map:base_link"], mount_rpy_deg=(0, 0, 90), degrees=True
    )
    first = dict(reversed([*zip(result.columns["topic"], result.degrees[:, 2], strict=True)]))
    assert first == pytest.approx({"/tf": 30, "/imu": -57.5}, abs=1e-3)


def test_a_pair_takes_a_moving_mount(drive):
    result = by_python(drive, tf_pairs=["map:camera"], target_frame="odom", degrees=True)
    np.testing.assert_allclose(result.degrees, [(0, 0, 30)] * 51, atol=1e-4)


def test_check_and_report_take_pairs(drive, capfd, tmp_path):
    options = [str(drive), "--tf-pair=map:base_link", "--tf-pair=base_link:camera"]
    assert main(["check", *options, "--json"]) == 0
    assert "map:base_link" in capfd.readouterr().out
    assert main(["report", *options, "-o", str(tmp_path / "page.html")]) == 0
    assert "map:base_link" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("pair", "more", "said"),
    [
        ("map:base", [], "TF has no frame 'base'. Its links are map → odom; odom → base_link"),
        ("map:tool", [link("arm", "tool", 0, 0)], "no transform connects the trees under 'arm' and 'map'"),
        (
            "map:base_link",
            [link("base_link", "map", 0, -1)],
            "TF has a loop, base_link → map → odom → base_link",
        ),
        ("map:tool", [link("base_link", "tool", 0, 9000)], "the link map → odom has been silent for 9.0 s"),
        ("map:tool", [link("base_link", "tool", 0, -9000, logged=0)], "has no transform at the stamp"),
        ("map", [], "pairs of two frames, such as map:base_link"),
        ("map:map", [], "pairs of two frames"),
    ],
)
def test_a_pair_that_cannot_be_given_says_why(convert, bag, pair, more, said):
    result = convert(
        bag(link("map", "odom", 30, 0), link("odom", "base_link", 15, 0), *more), tf_pairs=[pair]
    )
    assert result.status == 2
    assert said in result.said


def test_a_recording_without_tf_has_no_pairs(bag):
    assert "no transform on /tf or /tf_static" in by_python(bag(reading((0, 0, 0), 0)), tf_pairs=["a:b"]).said


def test_a_static_pair_has_a_sample_for_each_change(bag):
    path = bag(static("a", "b", 10), static("b", "c", 20, ms=5), static("a", "b", 40, ms=50))
    result = by_python(path, tf_pairs=["a:c"], degrees=True)
    assert (milliseconds(result), result.degrees[:, 2].round().tolist()) == ([5, 50], [30, 60])


def test_a_frame_that_changes_its_parent(bag):
    arm = [link("table", "hand", ms / 10, ms) for ms in range(0, 601, 10)]
    cup = [
        link(*(("hand", "cup", 5) if ms in (200, 300) else ("table", "cup", 70)), ms)
        for ms in range(0, 601, 100)
    ]
    result = by_python(bag(*arm, *cup), tf_pairs=["table:cup"], degrees=True)
    yaws = dict(zip(milliseconds(result), result.degrees[:, 2].round(3).tolist(), strict=True))
    assert sorted(yaws) == milliseconds(result)
    assert {0, 100, *range(200, 301, 10), 400, 500, 600} <= yaws.keys()
    assert yaws == {ms: 5 + ms / 10 if 200 <= ms < 400 else 70 for ms in yaws}


def test_runs_of_a_simulation_that_was_reset_never_mix(bag):
    recorded = []
    for start, yaw, end in ((0, 10, 3000), (5000, 50, 4000)):
        recorded += (link("base", "mast", yaw, ms, logged=start + ms + 9) for ms in range(0, end + 1, 500))
        recorded += (link("mast", "imu", yaw, ms, logged=start + ms) for ms in range(0, end + 201, 100))
        recorded += (reading((0, 0, 0), ms, start + ms) for ms in range(0, end + 201, 100))
    for keywords, sign in (({"tf_pairs": ["base:imu"]}, 1), ({"target_frame": "base"}, -1)):
        result = by_python(bag(*recorded), degrees=True, **keywords)
        np.testing.assert_allclose(sign * result.degrees[:, 2], [20] * 31 + [100] * 41, atol=1e-3)


def test_a_transform_that_comes_a_little_late_is_used(bag):
    joint = (
        link("base", "imu", 0, 0),
        link("base", "imu", 90, 1050),
        link("base", "imu", 0, 1000, logged=1051),
    )
    path = bag(*joint, *(reading((0, 0, 0), ms) for ms in (500, 900, 1025)))
    mounted = by_python(path, topics=["/imu"], target_frame="base", degrees=True)
    np.testing.assert_allclose(mounted.degrees[:, 2], [0, 0, -45], atol=1e-4)
    assert milliseconds(by_python(path, tf_pairs=["base:imu"])) == [0, 1000, 1050]


@pytest.mark.parametrize("pairs", [[], ["odom:base"]])
@pytest.mark.parametrize(("topic", "later_ms"), [("/tf", 0), ("/tf_static", 0), ("/tf_static", 100_000)])
def test_each_recording_has_its_own_mount(bag, pairs, topic, later_ms):
    paths = []
    for mount, start in ((10, 0), (70, later_ms)):
        times = range(start, start + 3001, 100)
        mounts = (
            link("base", "imu", mount, ms, topic=topic) for ms in (times if topic == "/tf" else times[3:4])
        )
        odometry = (link("odom", "base", 5, ms) for ms in times)
        readings = (reading((0, 0, 5 + mount), ms) for ms in times)
        paths.append(bag(*mounts, *odometry, *readings, name=f"{mount}.mcap"))
    result = by_python(*paths, topics=["/imu"], target_frame="base", tf_pairs=pairs, degrees=True)
    assert result.said == ""
    np.testing.assert_allclose(result.degrees[:, 2], [5] * 62 * (1 + len(pairs)), atol=1e-4)


@pytest.mark.parametrize("span", [{}, {"start": 1, "end": 2}])
def test_each_recording_has_its_own_chain(bag, span):
    paths, times = [], range(0, 3001, 100)
    for yaw in (10, 70):
        corrections = (link("map", "odom", yaw, ms + 50) for ms in times[::2])
        paths.append(bag(*corrections, *(link("odom", "base", 5, ms) for ms in times), name=f"{yaw}.mcap"))
    result = by_python(*paths, tf_pairs=["map:base"], degrees=True, **span)
    assert milliseconds(result) == 2 * list(times[10:21] if span else times[1:])
    np.testing.assert_allclose(result.degrees[:, 2].reshape(2, -1) - [[15], [75]], 0, atol=1e-4)


def test_a_static_mount_changes_within_a_split_recording(bag):
    first = bag(static("base", "imu", 10), reading((0, 0, 0), 900), name="0.mcap")
    second = bag(*(reading((0, 0, 0), ms) for ms in (1000, 1200)), static("base", "imu", 70, ms=1100))
    result = by_python(first, second, topics=["/imu"], target_frame="base", degrees=True)
    np.testing.assert_allclose(result.degrees[:, 2], [-10, -10, -70], atol=1e-4)


def test_a_link_that_pauses_or_stops_is_named(bag):
    slow = [link("map", "odom", 0, ms) for ms in (*range(0, 1001, 100), *range(12_000, 13_001, 100))]
    fast = [link("odom", "base", 0, ms) for ms in range(0, 17_000, 50)]
    result = by_python(bag(*slow, *fast), tf_pairs=["map:base"])
    assert milliseconds(result) == [*range(0, 1001, 50), *range(12_000, 13_001, 50)]
    assert "without a result: the link map → odom" in result.said


def test_a_constant_mount_on_tf_as_ros_1_publishes_it(convert, bag):
    mounts = [link("/base_link", "/imu", 90, ms + 100, logged=ms) for ms in range(0, 400, 100)]
    path = bag(*mounts, *(reading((15, 0, 90), ms) for ms in range(50, 400, 50)))
    result = convert(path, topics=["/imu"], target_frame="base_link", degrees=True)
    np.testing.assert_allclose(result.degrees, [(0, 15, 0)] * 6, atol=1e-4)
    assert (result.status, "1 sample without a result: TF starts just after" in result.said) == (0, True)
    assert convert(path, topics=["/imu"], target_frame="nowhere").status == 2
    assert main(["check", str(path), "--topic=/imu", "--target-frame=base_link"]) == 0


def test_a_joint_is_taken_out_across_files(bag):
    def part(times, name):
        joint = (link("base", "imu", ms / 10, ms) for ms in times[::5])
        return bag(*joint, *(reading((0, 0, 20 + ms / 10), ms) for ms in times), name=name)

    paths = part(range(0, 500, 10), "first.mcap"), part(range(500, 1001, 10), "second.mcap")
    result = by_python(*paths, target_frame="base", degrees=True)
    assert (milliseconds(result), result.said) == (list(range(0, 1001, 10)), "")
    np.testing.assert_allclose(result.degrees[:, 2], 20, atol=1e-3)


@pytest.mark.parametrize("layout", ["by topic", "apart", "twice from the same time"])
def test_a_joint_is_found_wherever_tf_is_stored(tmp_path, monkeypatch, layout):
    monkeypatch.setattr("quat_gpu_node.readers.bags.regroup.MOST_ROWS", 50)
    times = [*range(0, 40_000, 200), *range(200_000, 240_001, 200)]

    def joint(offset):
        return [link("base", "imu", offset + ms / 1000, ms) for ms in times]

    def readings(offset):
        return [reading((0, 0, 20 + offset + ms / 1000), ms) for ms in times]

    files = {
        "by topic": [[*joint(0), *readings(0), *(each._replace(topic="/other") for each in readings(0))]],
        "apart": [readings(0), readings(0), joint(0)],
        "twice from the same time": [[*readings(0), *joint(0)], [*joint(70), *readings(70)]],
    }[layout]
    paths = [write_mcap(tmp_path / f"{name}.mcap", each) for name, each in zip("abc", files, strict=False)]
    result = by_python(*paths, target_frame="base", degrees=True)
    np.testing.assert_allclose(result.degrees[:, 2], [20] * 2 * len(times), atol=1e-3)


@pytest.mark.parametrize("case", ["frame pairs", "unrelated static changes", "changes of the mount"])
def test_work_and_memory_grow_linearly(bag, command, tmp_path, case):
    def cost(count):
        """The lines of Python that are run, and the peak of the memory that is allocated."""
        recorded, options = [static("base", "imu", 0)], ["--target-frame=base"]
        for ms in range(count):
            if case == "frame pairs":
                recorded.append(link("map", f"object_{ms}", ms, ms))
                options = ["--topic=/tf"]
            else:
                child = "lid" if "unrelated" in case else "imu"
                recorded += [static("base", child, ms, ms=ms), reading((0, 0, 0), ms)]
        path, lines, before = bag(*recorded), itertools.count(), sys.gettrace()

        def trace(*_):
            next(lines)
            return trace

        tracemalloc.start()
        threading.settrace(trace), sys.settrace(trace)
        try:
            assert (
                command(path, *options, "--outputs=rpy", "-o", tmp_path / "out.mcap", "--force").status == 0
            )
            return np.array([next(lines), tracemalloc.get_traced_memory()[1]])
        finally:
            threading.settrace(before), sys.settrace(before)
            tracemalloc.stop()

    cost(1)  # It imports and compiles what is needed.
    least, small, large = cost(1), cost(30), cost(300)
    assert large[0] - least[0] < 11 * (small[0] - least[0])
    assert large[1] - least[1] < 300 * 10_000


@pytest.mark.parametrize("topic", ["/tf_static", "/tf"])
def test_a_robot_that_spins_in_place_stays_at_the_origin(bag, command, tmp_path, topic):
    recorded = [link("base_link", "camera", 90, ms, (1, 0, 0), topic=topic) for ms in (0, 1000)]
    for ms in range(0, 1000, 100):
        camera = Rotation.from_euler("z", ms / 1000 + np.pi / 2).as_quat()
        position, twist = (np.cos(ms / 1000), np.sin(ms / 1000), 0), {"twist": ((1, 0, 0), (0, 0, 1))}
        stamp = START_NS + ms * MS
        odometry = messages.odometry(tuple(camera), stamp, "odom", "camera", position=position, twist=twist)
        recorded.append(Message("/vio", ODOMETRY, stamp, odometry))
    options = "--target-frame=base_link", "--outputs=corrected", "-o", tmp_path / "out.mcap"
    assert command(bag(*recorded), *options).status == 0
    written = [message for _, message in deserialized(tmp_path / "out.mcap")["/quat_gpu_node/vio/corrected"]]
    assert [message.child_frame_id for message in written] == ["base_link"] * 10
    for out in written:
        motion = [xyz(out.pose.pose.position), xyz(out.twist.twist.linear), xyz(out.twist.twist.angular)]
        np.testing.assert_allclose(motion, [(0, 0, 0), (0, 0, 0), (0, 0, 1)], atol=1e-6)


def test_transforms_are_refused_and_replaced_as_in_tf2(convert, bag, capfd):
    def raw(parent, quat, ms):
        return Message(
            "/tf", TF, START_NS + ms * MS, messages.tf([(parent, "imu", quat)], START_NS + ms * MS)
        )

    good = link("base", "imu", 40, 0), link("base", "imu", 50, 20), link("base", "imu", 70, 20, logged=21)
    path = bag(*good, raw("base", (0, 0, 1.57, 1), 10), raw("imu", (0, 0, 0, 1), 15), reading((0, 0, 0), 10))
    mounted = convert(path, topics=["/imu"], target_frame="base", degrees=True)
    np.testing.assert_allclose(mounted.degrees[:, 2], [-45], atol=1e-4)
    np.testing.assert_allclose(
        convert(path, tf_pairs=["base:imu"], degrees=True).degrees[:, 2], [40, 70], atol=1e-4
    )
    capfd.readouterr()
    main(["check", str(path), "--tf-pair=base:imu", "--json"])
    assert "own_parent" in capfd.readouterr().out


def test_a_second_publisher_on_another_clock_costs_no_sample(bag):
    first = [link("map", "base", 10, ms) for ms in range(0, 2000, 20)]
    second = [link("map", "base", 10, ms + 205, logged=ms + 1) for ms in range(0, 2000, 100)]
    stamps = milliseconds(by_python(bag(*first, *second), tf_pairs=["map:base"]))
    assert stamps == sorted([*range(0, 2000, 20), *range(205, 2205, 100)])


@pytest.mark.parametrize("most_bytes", [0, 20_000, 1 << 28])
def test_a_recording_too_large_to_keep_gives_the_same_and_an_ancestor_may_show_late(
    bag, monkeypatch, most_bytes
):
    monkeypatch.setattr("quat_gpu_node.offline.read_ahead.MOST_BYTES", most_bytes)
    monkeypatch.setattr("quat_gpu_node.readers.bags.regroup.MOST_ROWS", 20)
    upper = [link("base", "mast", ms / 100, ms) for ms in range(0, 3001, 50)]
    lower = [link("mast", "imu", 5, ms, logged=max(ms, 2500)) for ms in range(0, 3001, 500)]
    path = bag(*upper, *lower, *(reading((0, 0, 5 + ms / 100), ms) for ms in range(0, 3001, 10)))
    result = by_python(path, topics=["/imu"], target_frame="base", degrees=True)
    np.testing.assert_allclose(result.degrees[:, 2], [0] * 301, atol=1e-3)


@pytest.mark.parametrize("spans_s", [[(1, 30), (1, 10), (101, 110)], [(10, 16), (8, 13), (30, 36)]])
def test_runs_on_a_simulated_clock_are_neither_dropped_nor_mixed(bag, spans_s):
    recorded, logged = [], itertools.count(0, 100)
    for run, (start, end) in enumerate(spans_s):
        for ms, at in zip(range(start * 1000, end * 1000, 100), logged, strict=False):
            recorded += [link("base", "imu", 40 * run, ms, logged=at), reading((0, 0, 40 * run), ms, at)]
    path = bag(*recorded)
    assert len(by_python(path, tf_pairs=["base:imu"]).quats) == len(recorded) // 2
    mounted = by_python(path, topics=["/imu"], target_frame="base", degrees=True)
    np.testing.assert_allclose(mounted.degrees[:, 2], [0] * (len(recorded) // 2), atol=1e-3)


def test_a_static_pair_has_a_sample_under_each_parent(bag):
    path = bag(static("a", "b", 10), static("b", "c", 5, ms=5), static("a", "c", 70, ms=50))
    result = by_python(path, tf_pairs=["a:c"], degrees=True)
    assert (milliseconds(result), result.degrees[:, 2].round().tolist()) == ([5, 50], [15, 70])
