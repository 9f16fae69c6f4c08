"""A plan that is repeated gives the same bytes and findings as working everything out again."""

from collections import defaultdict
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import messages
from support.messages import IMU, ODOMETRY, PATH, POSE_STAMPED, PX4_ATTITUDE, PX4_ODOMETRY
from support.piping import tf_decoder
from support.rotations import quat_of
from support.scenario import BarePipeline, Listeners, events, without_plans

from quat_gpu_node.compute import open_device
from quat_gpu_node.health.lookback import Lookback
from quat_gpu_node.messages import describe
from quat_gpu_node.outputs.topics import RPY, Output, Sender, outputs_for
from quat_gpu_node.pipeline import Delivery, Pipeline, planned
from quat_gpu_node.pipeline.placeholder import Placeholder
from quat_gpu_node.settings import from_keywords

POSE = "geometry_msgs/msg/Pose"
NAMES = {"output_frame": "base", "output_world_frame": "world"}
SETTINGS = {
    "default": {},
    "mounted": {"mount_rpy_deg": [10, 20, 30], "world_rpy_deg": [0, 0, 45], "unwrap": True, **NAMES},
    "zeroed": {"zero": "heading", "unwrap": True, "convention": "ned_frd", **NAMES},
    "from TF": {"target_frame": "base", "source_frame": "sensor", "output_world_frame": "world"},
    "through a joint": {"target_frame": "mast", "source_frame": "sensor", "output_world_frame": "world"},
    "levelled": {"zero": "level", **NAMES},
    "for a pilot": {"output_convention": "ned_frd", "euler": "ZXY", "zero": "heading", "unwrap": True},
    "tilt limit": {"max_tilt_deg": 60.0, "euler": "zxz"},
    "shifted": {"time_offset": 1.25},
    "compared, zeroed": {"relative_to": "/other", "zero": "heading"},
    "compared": {"relative_to": "/other", "unwrap": True},
}


@pytest.fixture(autouse=True)
def stopped_clock(monkeypatch):
    """A finding says how long ago something happened, which would depend on the machine's speed."""
    monkeypatch.setattr("quat_gpu_node.health.measure.tally.time", SimpleNamespace(monotonic=lambda: 1.0))


@pytest.fixture
def recorded(monkeypatch):
    """The topic of each batch that was worked out, and not repeated from a plan."""
    topics, run = [], planned.run
    monkeypatch.setattr(planned, "run", lambda d, *rest: (topics.append(d.topic), run(d, *rest)))
    return topics


def stream(type_name, rng, count):
    """Serialized messages of a body that spins, with stretches of everything that a plan depends on."""

    def stretches(*values):
        picks = rng.choice(len(values), count, p=[0.7] + [0.3 / (len(values) - 1)] * (len(values) - 1))
        return [values[pick] for pick in picks.repeat(12)[:count]]

    angles = np.cumsum(rng.normal(0.4, 0.2, (count, 3)), axis=0) * [1, 0, -1]
    angles[:, 1] = stretches(0.2, 1.5, np.pi / 2)
    quats = Rotation.from_euler("xyz", angles).as_quat() * np.array(stretches(1, -1, 0, 3, np.nan))[:, None]
    stamps = 10**9 + np.arange(count) % 150 * 10**7 * np.array(stretches(1, 1, 1, 1, 0))
    rows = zip(quats, stamps, stretches("a", "b", "longer"), stretches(0.0, 0.5, -1.0), strict=True)
    for (quat, stamp, frame, marker), world in zip(rows, stretches(1, 2), strict=True):
        quat, vector = tuple(quat), tuple(rng.normal(size=3) * rng.choice([1, 1, 1, np.nan], 3))
        yield {
            IMU: lambda q=quat, s=stamp, f=frame, m=marker, v=vector: messages.imu(
                q, s, f, marker=m, gyro=v, accel=(1, 2, 9)
            ),
            POSE: lambda q=quat, v=vector: messages.serialize(POSE, (v, q)),
            POSE_STAMPED: lambda q=quat, s=stamp, f=frame: messages.pose_stamped(q, s, f),
            ODOMETRY: lambda q=quat, s=stamp, f=frame, v=vector: messages.odometry(q, s, f, position=v),
            PATH: lambda q=quat, s=stamp, f=frame: messages.path([(q, s, f), (q, 0, "")], s + 1),
            PX4_ATTITUDE: lambda q=quat, s=stamp: messages.px4_attitude(q, s // 1000),
            PX4_ODOMETRY: lambda q=quat, s=stamp, w=world, v=vector: messages.px4_odometry(
                q, s // 1000, pose_frame=w, position=v
            ),
        }[type_name]()[: -8 if rng.random() < 0.01 else None]


def unit(rng):
    return (quat := rng.normal(size=4)) / np.linalg.norm(quat)


def run(type_name, settings, device, seed, *, repeats, count=300):
    """What is sent and reported, while subscribers, zeros and transforms change."""
    rng, definition, heard = np.random.default_rng(seed), messages.definition(type_name), defaultdict(list)
    source, names = describe(definition), [output.name for output in outputs_for(describe(definition))]
    pipeline = Pipeline(from_keywords({"topics": ["/in"], **settings}), device, Lookback.RECENT)
    pipeline.add("/in", source, consumer := Listeners(source, heard), definition)
    consumer.subscribe(names)
    if compares := "relative_to" in settings:
        imu = messages.definition(IMU)
        pipeline.add("/other", describe(imu), SimpleNamespace(delivery=Delivery()), imu)
    sent, others, reports, at = list(stream(type_name, rng, count)), list(stream(IMU, rng, count)), [], 0
    while at < count:
        size, event = rng.choice([1, 1, 1, 1, 3]), rng.random()
        log_time_ns = [5 * 10**9 + row * 10**7 for row in range(at, min(at + size, count))]
        with nullcontext() if repeats else without_plans():
            if event < 0.02:
                consumer.subscribe(rng.choice(names, 2))
            elif event < 0.03:
                reports.append(pipeline.zero("attitude"))
            elif event < 0.05:
                mount = messages.tf([("base", "sensor", unit(rng), rng.normal(size=3))])
                pipeline.tf.receive_static(tf_decoder(), [mount], log_time_ns[:1])
            elif event < 0.1:
                pipeline.expire(log_time_ns[0])
                reports.append(pipeline.report("/in", named=True).status)
            if settings.get("target_frame") == "mast":
                stamp_ns = 3 * 10**7 + (log_time_ns[0] if type_name == POSE else 10**9 + at % 150 * 10**7)
                joint = messages.tf([("mast", "base", unit(rng), (1, 2, 3))], stamp_ns)
                pipeline.tf.receive_moving(tf_decoder(), [joint], log_time_ns[:1])
            for topic, batch in (("/in", sent), ("/other", others))[: 1 + compares]:
                pipeline.receive(topic, batch[at : at + size], log_time_ns)
        at += size
    return heard, reports


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("type_name", [IMU, POSE, POSE_STAMPED, ODOMETRY, PATH, PX4_ATTITUDE, PX4_ODOMETRY])
def test_rough_data_gives_the_same_with_and_without_plans(type_name, settings):
    device, seed = open_device("auto", resident=True), len(type_name) * 7 + len(settings)
    repeated, fresh = (
        run(type_name, SETTINGS[settings], device, seed, repeats=each) for each in (True, False)
    )
    assert sum(map(len, fresh[0].values())) > 20
    assert repeated == fresh


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(8))
def test_any_order_of_events_gives_the_same_with_and_without_plans(seed, recorded):
    robots, worked_out = (BarePipeline(), BarePipeline()), []
    for robot, context in zip(robots, (nullcontext(), without_plans()), strict=True):
        with context:
            for method, *arguments in events(seed, 150):
                getattr(robot, method)(*arguments)
        worked_out.append(len(recorded) - sum(worked_out))
    assert robots[0].heard == robots[1].heard
    assert repr(robots[0].statuses) == repr(robots[1].statuses)
    assert worked_out[0] < worked_out[1] / 2


@pytest.mark.parametrize("settings", ["mounted", "through a joint"])
@pytest.mark.parametrize("choice", ["auto", "cpu"])
def test_every_device_can_repeat(choice, settings):
    repeated, fresh = (run(IMU, SETTINGS[settings], open_device(choice), 1, repeats=r) for r in (True, False))
    assert repeated == fresh


def yaws_through(output, settings, yaws):
    definition, sent = messages.definition(IMU), []
    pipeline = Pipeline(
        from_keywords({"topics": ["/in"], **settings}), open_device(resident=True), Lookback.RECENT
    )
    consumer = SimpleNamespace(delivery=Delivery.to((Sender(output, sent.append),)))
    pipeline.add("/in", describe(definition), consumer, definition)
    for step, yaw in enumerate(yaws):
        pipeline.receive(
            "/in", [messages.imu(tuple(quat_of(0, 0, yaw)), step + 1, marker=step / 1000)], [step]
        )
    return [np.frombuffer(message[-8:])[0] for message in sent]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (lambda batch: np.degrees(batch.result.rpy[:, 2]), [80, 70, 60, 50]),
        (lambda batch: batch.samples.stamp_ns + batch.samples.log_time_ns, [1, 3, 5, 7]),
    ],
)
def test_a_new_output_in_plain_numpy_is_right(values, expected, recorded):
    output = Output("new", "std_msgs/msg/Float64", values)
    assert yaws_through(output, {}, [80, 70, 60, 50]) == pytest.approx(expected, abs=1e-4)
    assert len(recorded) <= 2


def test_a_new_stage_in_plain_numpy_is_right_even_if_it_keeps_its_rows(monkeypatch):
    seen = []

    def one_behind(_, samples, settings):
        seen.append(samples)
        return seen[-2:][0]

    monkeypatch.setattr(Placeholder, "mark", one_behind)
    assert np.degrees(yaws_through(RPY, {}, [80, 70, 60, 50])) == pytest.approx([80, 80, 70, 60], abs=1e-4)


def test_a_steady_stream_is_planned_only_at_its_start(recorded):
    yaws = np.arange(1, 100) * 20
    assert np.degrees(yaws_through(RPY, {"unwrap": True}, yaws)) == pytest.approx(yaws, abs=1e-3)
    assert len(recorded) <= 2


def test_a_static_mount_is_planned_once_however_busy_tf_is(recorded):
    definition, heard = messages.definition(ODOMETRY), defaultdict(list)
    pipeline = Pipeline(from_keywords({"target_frame": "base"}), open_device(resident=True), Lookback.RECENT)
    pipeline.add("/in", describe(definition), consumer := Listeners(describe(definition), heard), definition)
    consumer.subscribe(["corrected"])
    mount = messages.tf([("base", "camera", messages.IDENTITY, (1, 0, 0))])
    for step in range(1, 50):
        others = [("odom", "base", quat_of(0, 0, step)), ("base", f"wheel_{step}", quat_of(0, step, 0))]
        pipeline.tf.receive_static(tf_decoder(), [mount], [step])
        pipeline.tf.receive_moving(tf_decoder(), [messages.tf(others, step)], [step])
        pipeline.expire(step)
        pipeline.receive(
            "/in", [messages.odometry(tuple(quat_of(0, 0, step)), step, child_frame_id="camera")], [step]
        )
    assert (len(recorded), len(heard["corrected"]), pipeline.tf.needs_moving_transforms) == (1, 49, False)
