"""`quat-gpu check`, on simulated bags and on real ones."""

import json
import shlex
import subprocess
import sys
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest
from support import messages, motion
from support.bags import START_NS, Message, write_mcap
from support.offline import ENVIRONMENT
from support.recordings import shared_recording

import quat_gpu_node as qg
from quat_gpu_node.batch import Want
from quat_gpu_node.cli import main
from quat_gpu_node.offline import run as offline_run
from quat_gpu_node.offline.check import check
from quat_gpu_node.offline.request import make_request
from quat_gpu_node.offline.run_summary import Remarks

pytestmark = pytest.mark.filterwarnings("ignore:Gimbal lock")
TUMBLING = motion.tumbling(10, 25)
MADE_UP = ("not_unit", "convention", "accel_scale", "gyro_dead")
"""Of a sample file whose IMU is filled with test signals."""


class Ended(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def topics(self):
        return {topic["topic"]: topic for topic in json.loads(self.out)["topics"]}

    @property
    def alarms(self):
        parts = {"": json.loads(self.out), **self.topics}
        found = ((name, item) for name, part in parts.items() for item in part["findings"])
        return {(name, item["code"]) for name, item in found if item["level"] != "OK"}


@pytest.fixture
def run(capfd):
    return lambda *arguments: Ended(main(["check", *map(str, arguments)]), *capfd.readouterr())


def recorded(imu, topic="/imu/data", type_name=messages.IMU):
    """A simulated sensor as IMU messages, or its orientation as odometry."""
    for second, quat, gyro, accel in zip(*(column.tolist() for column in vars(imu).values()), strict=True):
        stamp = START_NS + round(second * 1e9)
        if type_name == messages.IMU:
            yield Message(topic, type_name, stamp, messages.imu(quat, stamp, gyro=gyro, accel=accel))
        else:
            yield Message(topic, type_name, stamp, messages.odometry(quat, stamp))


@pytest.fixture
def bag(tmp_path):
    def write(*topics):
        rows = sorted((message for topic in topics for message in topic), key=lambda row: row.log_time_ns)
        return write_mcap(tmp_path / "in.mcap", rows)

    return write


def tf(child="wheel", topic="/tf", quat=(0, 0, 0, 1)):
    return [Message(topic, messages.TF, START_NS, messages.tf([("base", child, quat)], START_NS))]


def test_a_healthy_robot_is_quiet_and_every_topic_is_listed(run, bag):
    raw = replace(TUMBLING, quat=0 * TUMBLING.quat)
    depth = replace(TUMBLING, quat=np.tile([0.0, 0, 0, 1], (250, 1)))
    path = [
        Message(
            "/plan", messages.PATH, START_NS, messages.path([((0, 0, 0, 0), 0, ""), ((0, 0, 0, 1), 0, "")])
        )
    ]
    robot = bag(
        recorded(TUMBLING), recorded(raw, "/raw"), recorded(depth, "/depth", messages.ODOMETRY), tf(), path
    )
    ended = run(robot, "--strict")
    assert ended.status == 0
    rows = {line.split()[0]: line.split()[1:] for line in ended.out.partition("\n\n")[0].splitlines()}
    assert rows["/imu/data"] == ["Imu", "250", "25.0", "0", "0", "consistent", "unchecked", "ok"]
    assert rows.keys() == {"topic", "/imu/data", "/raw", "/depth", "/tf", "base", "/plan"}
    assert run(robot, "--topic", "/raw", "--topic", "imu/data").status == 1


@pytest.mark.parametrize("mistakes", [["wxyz"], ["inverse"], ["ned_frd"], ["ned_frd", "inverse", "wxyz"]])
def test_the_printed_option_and_parameter_each_clear_the_finding(run, bag, tmp_path, mistakes):
    path = bag(recorded(motion.plant(TUMBLING, *mistakes)), recorded(TUMBLING, "/other"), tf())
    ended = run(path, "--json")
    assert (ended.status, ended.topics["/imu/data"]["level"]) == (1, "ERROR")
    advice = ended.topics["/imu/data"]["findings"][0]["advice"][0]
    assert advice["option"] in run(path).out and advice["parameter"] in run(path).out
    assert run(path, "--strict", *shlex.split(advice["option"])).status == 0
    (tmp_path / "p.yaml").write_text(f"/**:\n  ros__parameters:\n    {advice['parameter']}\n")
    assert run(path, "--strict", "--params-file", tmp_path / "p.yaml").status == 0


def test_settings_reach_the_topics_that_convert_would_read(run, bag):
    path = bag(recorded(motion.plant(TUMBLING, "wxyz")), tf(quat=(0.5, -0.5, 0.5, 0.5)))
    ended = run(path, "--json", "--order", "wxyz", "--output-frame", "base")
    assert (ended.status, ended.alarms) == (0, set())
    assert ended.topics["/tf"]["values"]["gimbal_lock_samples"] == 1


def test_a_mount_from_tf_and_a_comparison_leave_the_sensor_consistent(run, bag):
    mount = tf("imu", "/tf_static", (0.8, 0.6, 0, 0))
    path = bag(recorded(TUMBLING), recorded(TUMBLING[:225], "/odom", messages.ODOMETRY), mount, tf())
    ended = run(path, "--json", "--topic", "/imu/data", "--target-frame", "base")
    assert (ended.alarms, ended.topics["/imu/data"]["values"]["convention"]) == (set(), "consistent")
    ended = run(path, "--json", "--relative-to", "/odom")
    assert ended.topics.keys() == {"/imu/data", "/odom", "/tf", "/tf_static"}
    assert ended.topics["/imu/data"]["values"]["convention"] == "consistent"
    assert ended.alarms == {("/imu/data", "unmatched")}


def test_a_recording_of_only_tf_is_opened_once(run, bag, monkeypatch):
    opened, open_reader = [], offline_run.open_reader
    monkeypatch.setattr(offline_run, "open_reader", lambda *given: opened.append(1) or open_reader(*given))
    path = bag(tf(), tf(topic="/tf_static"))
    assert (run(path, "--json").topics.keys(), opened) == ({"/tf", "/tf_static"}, [1])
    assert "--topic can be /tf, /tf_static" in run(path, "--invert").err


def test_a_topic_with_several_quaternions_is_skipped_with_a_note(run, tmp_path):
    custom = {"robot/msg/Arm": "geometry_msgs/Quaternion hand\ngeometry_msgs/Quaternion elbow"}
    data = messages.serialize("robot/msg/Arm", store=messages.new_typestore(texts=custom))
    arm = Message("/arm", "robot/msg/Arm", START_NS, data)
    ended = run(write_mcap(tmp_path / "both.mcap", [arm, *tf()], custom.items()))
    assert ended.status == 0 and "skipped /arm" in ended.err and "one of hand, elbow" in ended.err
    ended = run(write_mcap(tmp_path / "arm.mcap", [arm], custom.items()))
    assert ended.status == 2 and "/arm (with --field)" in ended.err


def test_a_raw_topic_that_leaves_the_identity_is_no_alarm_beside_its_filter(run, bag):
    unfilled = replace(TUMBLING, quat=np.tile([0.0, 0, 0, 1], (250, 1)))
    path = bag(recorded(TUMBLING), recorded(unfilled, "/imu/data_raw"))
    assert run(path, "--strict").status == 0
    assert run(path, "--json", "--topic", "/imu/data_raw").alarms >= {("/imu/data_raw", "no_orientation")}
    assert run(bag(recorded(unfilled, "/imu/data_raw"))).status == 1
    stuck = replace(TUMBLING, quat=TUMBLING.quat[np.minimum(np.arange(250), 100)])
    assert ("/imu/data_raw", "frozen") in run(bag(recorded(stuck, "/imu/data_raw")), "--json").alarms


@pytest.mark.parametrize(("frame", "codes"), [("map", set()), ("odom", {"gaps", "no_data"})])
def test_a_localiser_may_fall_silent_at_rest(run, bag, frame, codes):
    name = "geometry_msgs/msg/PoseWithCovarianceStamped"
    poses = []
    for stamp in (START_NS + tenth * 10**8 for tenth in (*range(20), *range(40, 60))):
        data = messages.serialize(name, (messages.header(stamp, frame), (((), messages.IDENTITY),)))
        poses.append(Message("/amcl_pose", name, stamp, data))
    assert run(bag(recorded(TUMBLING), poses), "--json").alarms == {("/amcl_pose", code) for code in codes}


def test_no_advice_is_given_that_cannot_help(run, bag):
    path = bag(tf(quat=(0.5, -0.5, 0.5, 0.5)))
    assert "gimbal lock" in run(path, "--all").out and "mount" not in run(path, "--all").out
    assert "No findings" in run(path).out
    ended = run(path, "--start", 99)
    assert (ended.status, "no samples to check" in ended.out) == (1, True)


DRIVING = motion.ideal(lambda t: (0, 0, 60 * np.sin(0.5 * t)), 20, 10)


@pytest.mark.parametrize(
    ("imu", "mistake"),
    [
        (replace(DRIVING, gyro=-DRIVING.gyro), "gyro_axes"),
        (motion.plant(DRIVING, "ned_frd"), "ned_frd"),
        (motion.plant(DRIVING, "negated_accelerometer"), "negated_accelerometer"),
    ],
)
def test_odometry_decides_which_part_of_an_imu_is_wrong(run, bag, imu, mistake):
    slipping = motion.ideal(lambda t: (0, 0, 63 * np.sin(0.5 * t)), 20, 10)
    ended = run(bag(recorded(imu), recorded(slipping, "/odom", messages.ODOMETRY)), "--json")
    finding = ended.topics["/imu/data"]["findings"][0]
    assert finding["advice"][0]["mistakes"] == [mistake] and "/odom turns the" in finding["message"]
    assert {each["mistakes"][0] for each in finding["advice"]} <= {mistake, "accelerometer_axes"}


def test_an_imu_that_agrees_with_itself_is_judged_by_the_other_streams(run, bag):
    def alarms(imu, *more):
        return {
            code
            for _, code in run(
                bag(imu, recorded(DRIVING, "/odom", messages.ODOMETRY), *more), "--json"
            ).alarms
        }

    def mount(quat):
        return [
            Message("/tf_static", messages.TF, START_NS, messages.tf([("base_link", "imu", quat)], START_NS))
        ]

    assert not alarms(recorded(DRIVING), mount((0, 0, 1, 0)))
    assert alarms(recorded(DRIVING), mount((1, 0, 0, 0))) == {"mount"}
    assert alarms(recorded(motion.ideal(lambda t: (0, 0, -60 * np.sin(0.5 * t)), 20, 10))) == {
        "odometry_differs"
    }
    on_uptime = recorded(replace(DRIVING, seconds=DRIVING.seconds - 10**6))
    late = [Message(m.topic, messages.IMU, m.log_time_ns + 10**15 + 1, m[3]) for m in on_uptime]
    assert alarms(late) == {"other_clock"}


def test_odometry_decides_which_of_two_imus_turns_the_wrong_way(run, bag):
    mirrored = motion.ideal(lambda t: (0, 0, -60 * np.sin(0.5 * t)), 20, 10)
    odometry = list(recorded(DRIVING, "/odom", messages.ODOMETRY))
    path = bag(recorded(DRIVING, "/a"), recorded(mirrored, "/b"), odometry)
    assert run(path, "--json").alarms == {("/b", "odometry_differs")}


def test_a_level_simulator_that_is_jolted_at_its_start_has_an_orientation(run, bag):
    level = motion.ideal(lambda t: (0, 0, 0), 10, 25)
    level.accel[0] = 3, 1, -20
    ended = run(bag(recorded(level)), "--json")
    assert (ended.status, ended.alarms) == (0, {("/imu/data", "invalid")})


def test_a_large_difference_from_the_reference_is_an_error_and_two_unmatched_ends_are_not(run, bag):
    for other, codes in (
        (DRIVING, set()),
        (motion.ideal(lambda t: (109, 0, 60 * np.sin(0.5 * t)), 20, 10), {"differs"}),
    ):
        path = bag(recorded(DRIVING), recorded(other[1:-1], "/odom", messages.ODOMETRY))
        ended = run(path, "--json", "--relative-to", "/odom")
        assert (ended.status, ended.alarms) == (len(codes), {("/imu/data", code) for code in codes})
        assert ended.out.count("2 samples without a result") == 1
    assert ended.topics["/imu/data"]["values"]["relative_rms_deg"] == pytest.approx(109, abs=0.01)


def test_exit_statuses(run, bag, tmp_path):
    stopping = bag(recorded(TUMBLING), recorded(TUMBLING[:100], "/odom", messages.ODOMETRY))
    assert run(stopping, "--json").alarms == {("/odom", "no_data")}
    assert [run(stopping, *more).status for more in ([], ["--topic", "/none"])] == [1, 2]
    assert run(stopping, "--strict", "--stale-seconds", 10).status == 0
    assert run(stopping, "--topic", "/odom", "--start", 8).status == 1

    cut = write_mcap(tmp_path / "cut.mcap", list(recorded(TUMBLING)), chunk_size=4000)
    cut.write_bytes(cut.read_bytes()[:50_000])
    ended = run(cut, "--json")
    assert ended.status == 3 and json.loads(ended.out)["damage"]
    assert 0 < ended.topics["/imu/data"]["values"]["samples"] < 250

    raw = replace(TUMBLING, quat=0 * TUMBLING.quat)
    assert [run(bag(recorded(raw)), *more).status for more in (["--strict"], ["--topic", "/imu/data"])] == [
        0,
        1,
    ]
    useless = bag(recorded(raw, "/odom", messages.ODOMETRY), tf(topic="/tf_static"))
    assert (run(useless).status, "no topic has a usable orientation" in run(useless).out) == (1, True)


def test_names_cannot_drive_the_terminal_or_the_shell(run, bag):
    name = "/imu\x1b[2J;$(x)"
    path = bag(recorded(motion.plant(TUMBLING, "wxyz"), name), tf("a\nb\x07", quat=(0, 0, 0, 2)))
    assert all(line.isprintable() for line in run(path).out.split("\n"))
    assert "a\\nb\\x07" in run(path).out
    assert shlex.split(run(path, "--json").topics[name]["findings"][0]["advice"][0]["option"])[1] == name


def test_a_plain_terminal_and_a_closed_pipe(bag):
    command = [sys.executable, "-m", "quat_gpu_node", "check", bag(tf())]
    plain = {**ENVIRONMENT, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert b"wheel" in subprocess.check_output(command, env=plain)
    with subprocess.Popen(command, env=plain, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_caller_gets_the_batches_and_the_episodes(bag):
    looping, batches = motion.ideal(lambda t: (0, 45 * t, 0), 8, 25), []
    request = make_request(bag(recorded(looping)), {})
    (topic,) = check(
        request, Remarks(), on_batch=lambda batch, _: batches.append(batch), want=Want.QUAT
    ).topics
    assert sum(len(batch.result.quat) for batch in batches) == 200
    locks = [episode.start_ns for episode in topic.streams[None].episodes if episode.kind == "gimbal_lock"]
    assert locks == [START_NS + 2 * 10**9, START_NS + 6 * 10**9]


@pytest.mark.parametrize(
    ("name", "status", "alarms"),
    [
        ("husky.bag", 1, {("/imu/data", "heading_offset"), ("/imu/data", "heading_bent")}),
        ("ardrone_imu.bag", 0, {("/ardrone/imu", code) for code in ("jumps", "disagreement")}),
        ("phidgets_imu_upside_down.bag", 0, {("/imu/data_raw", "mag_field")}),
        ("nav2_turtlebot.mcap", 0, {("/odom", "gaps"), ("/tf", "gaps")}),
        ("metadata_v2", 1, {("/pose", "not_unit"), *(("/imu", code) for code in MADE_UP)}),
        ("tf_example", 0, set()),
        ("turtlesim_bz2.bag", 0, set()),
        ("euroc_v102.csv", 0, set()),
        ("kitti_00.txt", 0, {("/kitti_00", "gimbal_lock")}),
        ("tum_fr1_xyz.txt", 0, set()),
        ("ngimu.csv", 0, set()),
        ("xsens.txt", 0, {("/xsens", "mag_field")}),
    ],
)
def test_real_recordings_have_only_their_true_findings(run, name, status, alarms):
    ended = run(shared_recording(name), "--json")
    assert (ended.status, ended.alarms) == (status, alarms)
    found = [item for topic in ended.topics.values() for item in topic["findings"]]
    assert all(
        item["code"].endswith(("lock", "mount", "_offset", "convention")) for item in found if item["advice"]
    )


def test_a_sensor_is_missed_under_any_name_unless_another_topic_has_it(run, bag):
    no_gyro, no_accel = replace(TUMBLING, gyro=0 * TUMBLING.gyro), replace(TUMBLING, accel=0 * TUMBLING.accel)
    assert run(bag(recorded(no_gyro, "/accel_board/imu")), "--json").alarms == {
        ("/accel_board/imu", "gyro_dead")
    }
    assert not run(bag(recorded(no_gyro, "/a"), recorded(no_accel, "/b")), "--json").alarms


def test_a_gimbal_lock_is_dated_from_the_first_message(run, bag):
    nodding = motion.ideal(lambda t: (0, 90 * (abs(t - 5.25) < 0.3), 0), 10, 10)
    ended = run(bag(recorded(DRIVING), recorded(nodding[20:], "/odom", messages.ODOMETRY)))
    assert "(1 episode from 5.0 s, as close as 0.00°" in ended.out


def test_ignore_and_min_rate_hz_in_the_command_and_in_python(run, bag):
    path = bag(recorded(TUMBLING[np.r_[:100, 125:250]]))
    assert [run(path, "--strict", *more).status for more in ([], ["--ignore", "gaps"])] == [1, 0]
    assert [run(path, "--min-rate-hz", hz).status for hz in (20, 24)] == [0, 1]
    ended = run(path, "--strict", "--ignore", "gapz")
    assert (ended.status, "gapz" in ended.err) == (1, True)
    result = qg.check(path, min_rate_hz=24, ignore=["gaps"], start=0)
    assert result == json.loads(
        run(path, "--json", "--min-rate-hz", 24, "--ignore", "gaps", "--start", 0).out
    )
    levels = {item["code"]: item["level"] for item in result["topics"][0]["findings"]}
    assert (result["level"], levels["low_rate"], levels["gaps"]) == ("ERROR", "ERROR", "OK")


def test_an_imu_that_never_moved_is_unchecked(run, bag):
    resting = motion.ideal(lambda t: (1, 2, 30), 10, 25)
    assert run(bag(recorded(resting))).out.splitlines()[1].split()[-1] == "unchecked"


def test_a_dropout_of_all_streams_is_noted_and_each_lists_its_events(run, bag):
    kept = DRIVING[np.r_[:50, 70:200]]
    flipped = motion.ideal(lambda t: (0, 0, 60 * np.sin(0.5 * t) + 90 * (t > 2.95)), 20, 10)[
        np.r_[:50, 70:200]
    ]
    path = bag(recorded(kept[np.r_[:120, 130:180]]), recorded(kept, "/odom", messages.ODOMETRY))
    ended = run(path, "--json")
    assert ended.alarms == {("/odom", "gaps"), ("/imu/data", "gaps")}
    (shared,) = json.loads(ended.out)["findings"]
    assert shared["numbers"] == pytest.approx({"count": 1, "largest": 2.1, "at_s": 4.9})
    assert [(each["at_s"], each["seconds"]) for each in ended.topics["/imu/data"]["events"]] == [
        pytest.approx((4.9, 2.1)),
        pytest.approx((13.9, 1.1)),
    ]
    assert run(path, "--strict", "--ignore", "gaps").status == 0
    jump, gap = run(bag(recorded(flipped, "/odom", messages.ODOMETRY)), "--json").topics["/odom"]["events"]
    assert (jump["kind"], gap["kind"]) == ("jumps", "gaps")
    assert (jump["at_s"], jump["degrees"]) == pytest.approx((3, 90), rel=0.01)


def test_a_fleet_names_the_runs_with_a_missing_or_slow_sensor(run, tmp_path):
    odometry, fast = (
        list(recorded(DRIVING, "/odom", messages.ODOMETRY)),
        motion.ideal(lambda t: (0, 0, 60 * np.sin(0.5 * t)), 20, 30),
    )
    for name, imu in {"a": fast, "b": fast, "c": fast[:0], "d": DRIVING}.items():
        write_mcap(
            tmp_path / f"{name}.mcap", sorted([*odometry, *recorded(imu)], key=lambda row: row.log_time_ns)
        )
    ended = run(tmp_path, "--json", "--strict", "-j1", "-o", tmp_path / "health.csv")
    rows = json.loads(ended.out)["recordings"]
    told = {row["recording"]: (row["verdict"], *(each["code"] for each in row["patterns"])) for row in rows}
    assert told == {
        "c.mcap": ("warning", "missing_sensor"),
        "d.mcap": ("warning", "low_rate"),
        "a.mcap": ("ok",),
        "b.mcap": ("ok",),
    }
    assert ended.status == 1 and "missing_sensor" in (tmp_path / "health.csv").read_text()
    assert run(tmp_path, "--strict", "-j1", "--ignore", "missing_sensor", "--ignore", "low_rate").status == 0


def test_the_same_words_on_several_topics_are_printed_once(run, bag):
    kept = DRIVING[np.r_[:50, 70:200]]
    ended = run(bag(*(recorded(kept, name, messages.ODOMETRY) for name in ("/a", "/b"))))
    assert ended.out.count("warning: ") == ended.out.count("warning: /a, /b: ") == 1
