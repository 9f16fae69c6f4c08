"""A plan that is repeated gives the same bytes and findings as working everything out again."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import messages
from support.messages import IMU, ODOMETRY, PATH, POSE_STAMPED, PX4_ATTITUDE, PX4_ODOMETRY, TF
from support.piping import decoded_transforms

from quat_gpu_node.batch import Want
from quat_gpu_node.compute import open_device
from quat_gpu_node.health.stream import Period
from quat_gpu_node.messages import describe
from quat_gpu_node.outputs.topics import GIMBAL_LOCK, StreamEncoder, outputs_for
from quat_gpu_node.pipeline import Pipeline
from quat_gpu_node.pipeline.message_input import TransformInput
from quat_gpu_node.pipeline.tf_pair import PAIR_SOURCE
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
    "compared": {"relative_to": "/other", "unwrap": True},
}


@pytest.fixture(autouse=True)
def stopped_clock(monkeypatch):
    """A finding says how long ago something happened, which would depend on the machine's speed."""
    monkeypatch.setattr("quat_gpu_node.health.counters.time", SimpleNamespace(monotonic=lambda: 1.0))


class Encoding:
    """A consumer that serializes the named outputs, as the node's publishers do."""

    def __init__(self, source, names):
        self._source, self._encoders = source, {}
        self.sent, self.planned = [], 0
        self.subscribe(names)

    def subscribe(self, names):
        self._outputs = [output for output in outputs_for(self._source) if output.name in names]
        self.want = Want.FLAGS
        for output in self._outputs:
            self.want |= output.want
        self.corrected = any(output.name == "corrected" for output in self._outputs)

    def deliver(self, batch, plan):
        self.planned += not batch.corrected
        for pair, rows in batch.streams(self._source):
            encoder = self._encoders.setdefault(pair, StreamEncoder())
            for output in self._outputs:
                if output is GIMBAL_LOCK:
                    plan.do(lambda e=encoder, r=rows: self._send(GIMBAL_LOCK, e.encode(GIMBAL_LOCK, r)[0]))
                else:
                    plan.do(self._send, output, encoder.encode(output, rows, plan)[0])

    def _send(self, output, encoded):
        self.sent += [(output.name, message) for message in encoded.tolist()]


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
            TF: lambda q=quat, s=stamp, f=frame: messages.tf([("map", f, q), ("map", "c", q[::-1])], s),
            PX4_ATTITUDE: lambda q=quat, s=stamp: messages.px4_attitude(q, s // 1000),
            PX4_ODOMETRY: lambda q=quat, s=stamp, w=world, v=vector: messages.px4_odometry(
                q, s // 1000, pose_frame=w, position=v
            ),
        }[type_name]()[: -8 if rng.random() < 0.01 else None]


def run(type_name, settings, device, seed, *, repeats, count=300):
    """What is sent and reported, while subscribers, zeros and transforms change."""
    rng, definition = np.random.default_rng(seed), messages.definition(type_name)
    source, names = describe(definition), [output.name for output in outputs_for(describe(definition))]
    pipeline = Pipeline(from_keywords({"topics": ["/in"], **settings}), device, Period.RECENT)
    consumer = Encoding(source, names)
    pipeline.add("/in", source, consumer, definition)
    if compares := "relative_to" in settings:
        imu = messages.definition(IMU)
        pipeline.add("/other", describe(imu), Encoding(describe(imu), []), imu)
    sent, others, reports, at = list(stream(type_name, rng, count)), list(stream(IMU, rng, count)), [], 0
    while at < count:
        size, event = rng.choice([1, 1, 1, 1, 3]), rng.random()
        log_time_ns = [5 * 10**9 + row * 10**7 for row in range(at, min(at + size, count))]
        if event < 0.02:
            consumer.subscribe(rng.choice(names, 2))
            pipeline.replan("/in")
        elif event < 0.03:
            reports.append(pipeline.zero("attitude"))
        elif event < 0.05:
            mount = messages.tf([("base", "sensor", rng.normal(size=4), rng.normal(size=3))])
            pipeline.tf.learn_static(decoded_transforms([mount], log_time_ns[:1]))
        elif event < 0.1:
            pipeline.expire(log_time_ns[0] + 10**10 * (not compares))
            reports.append(pipeline.report("/in", named=True).status)
        if settings.get("target_frame") == "mast":
            stamp_ns = 3 * 10**7 + (log_time_ns[0] if type_name == POSE else 10**9 + at % 150 * 10**7)
            joint = messages.tf([("mast", "base", rng.normal(size=4), (1, 2, 3))], stamp_ns)
            pipeline.tf.learn_moving(decoded_transforms([joint], log_time_ns[:1]))
        for topic, batch in (("/in", sent), ("/other", others))[: 1 + compares]:
            if not repeats:
                pipeline.replan(topic)
            pipeline.receive(topic, batch[at : at + size], log_time_ns)
        at += size
    return consumer, reports


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize(
    "type_name", [IMU, POSE, POSE_STAMPED, ODOMETRY, PATH, TF, PX4_ATTITUDE, PX4_ODOMETRY]
)
def test_repeats_equal_fresh_work(type_name, settings):
    own = SETTINGS[settings]
    if type_name == TF:
        own = {name: value for name, value in own.items() if not name.endswith("frame")}
    device, seed = open_device("auto", resident=True), len(type_name) * 7 + len(settings)
    (repeated, reports), (fresh, right_reports) = (
        run(type_name, own, device, seed, repeats=repeats) for repeats in (True, False)
    )
    assert len(fresh.sent) > 20
    assert repeated.sent == fresh.sent
    assert reports == right_reports


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("settings", SETTINGS)
def test_repeats_feed_the_fusion_each_row_once(settings):
    pytest.importorskip("vqf")
    own, device = {"fuse": True, **SETTINGS[settings]}, open_device("auto", resident=True)
    (repeated, reports), (fresh, right_reports) = (
        run(IMU, own, device, len(settings), repeats=repeats) for repeats in (True, False)
    )
    assert any(
        report.values["samples"] > report.values["invalid"]
        for report in reports
        if not isinstance(report, dict)
    )
    assert repeated.sent == fresh.sent
    assert reports == right_reports


def run_pair(settings, *, repeats):
    """Two publishers on /tf, of which one now and then sends another frame, or a broken message."""
    rng, pair, transforms = np.random.default_rng(5), "map:base", TransformInput(messages.definition(TF))
    own = {name: value for name, value in settings.items() if name not in ("target_frame", "source_frame")}
    pipeline = Pipeline(from_keywords({"tf_pairs": [pair], **own}), open_device(resident=True), Period.RECENT)
    consumer = Encoding(PAIR_SOURCE, [output.name for output in outputs_for(PAIR_SOURCE)])
    pipeline.add_pair(pair, consumer)
    for step in range(1, 200):
        links = [("odom", "base"), ("base", "wheel")] if step % 5 else [("map", rng.choice(["odom", "dock"]))]
        rows = [(*link, rng.normal(size=4), rng.normal(size=3)) for link in links]
        message = messages.tf(rows, step * 10**7 + (len(links) == 1) * 10**8)[: None if step % 47 else -8]
        if not repeats:
            pipeline.replan(pair)
        decode = transforms.decode if repeats else decoded_transforms
        pipeline.tf.learn_moving(decode([message], [step * 10**7]))
    return consumer, pipeline.report(pair, named=True).status


@pytest.mark.parametrize("settings", ["default", "mounted", "for a pilot", "tilt limit", "shifted"])
def test_repeats_of_a_pair_equal_fresh_work(settings):
    (repeated, report), (fresh, right_report) = (
        run_pair(SETTINGS[settings], repeats=repeats) for repeats in (True, False)
    )
    assert repeated.planned < fresh.planned / 2
    assert repeated.sent == fresh.sent
    assert report == right_report


@pytest.mark.parametrize(("choice", "resident"), [("auto", False), ("cpu", False)])
def test_every_device_can_repeat(choice, resident):
    device = open_device(choice, resident=resident)
    repeated, fresh = (run(IMU, SETTINGS["mounted"], device, 1, repeats=each)[0] for each in (True, False))
    assert repeated.sent == fresh.sent
    assert repeated.planned < fresh.planned


def test_a_steady_stream_is_planned_once():
    definition = messages.definition(IMU)
    settings = from_keywords({"topics": ["/in"], **SETTINGS["mounted"]})
    pipeline = Pipeline(settings, open_device("auto", resident=True), Period.RECENT)
    consumer = Encoding(describe(definition), ["rpy_deg", "batch", "corrected"])
    pipeline.add("/in", describe(definition), consumer, definition)
    mount, world = (Rotation.from_euler("xyz", a, degrees=True) for a in ([10, 20, 30], [0, 0, 45]))
    for step in range(100):
        quat = (world.inv() * Rotation.from_euler("z", 20 * step, degrees=True) * mount).as_quat()
        pipeline.receive("/in", [messages.imu(tuple(quat), step + 1, marker=step / 1000)], [step])
    yaws = [np.frombuffer(message[-8:])[0] for name, message in consumer.sent if name == "rpy_deg"]
    np.testing.assert_allclose(yaws, np.arange(100) * 20, atol=1e-3)
    assert consumer.planned == 1


def test_a_static_mount_is_planned_once_however_busy_tf_is():
    definition = messages.definition(ODOMETRY)
    pipeline = Pipeline(
        from_keywords({"target_frame": "base"}), open_device("auto", resident=True), Period.RECENT
    )
    consumer = Encoding(describe(definition), ["rpy", "corrected"])
    pipeline.add("/in", describe(definition), consumer, definition)
    mount = messages.tf([("base", "camera", messages.IDENTITY, (1, 0, 0))])
    for step in range(1, 50):
        others = messages.tf(
            [("odom", "base", (0, 0, step, 1)), ("base", f"wheel_{step}", (0, step, 0, 1))], step
        )
        pipeline.tf.learn_static(
            decoded_transforms([mount, messages.tf([("base", "lid", (step, 0, 0, 1))])], [step] * 2)
        )
        pipeline.tf.learn_moving(decoded_transforms([others], [step]))
        pipeline.expire(step)
        pipeline.receive(
            "/in", [messages.odometry((0, 0, step / 1e3, 1), step, child_frame_id="camera")], [step]
        )
    assert (consumer.planned, len(consumer.sent), pipeline.tf.needs_moving_transforms) == (1, 98, False)
