"""A robot with every kind of input, and the things that people do to a running node, in a random order."""

from collections import defaultdict
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from scipy.spatial.transform import Rotation
from support import messages
from support.messages import IMU, ODOMETRY

from quat_gpu_node.compute import open_device
from quat_gpu_node.health.lookback import Lookback
from quat_gpu_node.messages import describe
from quat_gpu_node.outputs.topics import TILTED, TRUE, Latch, Sender, outputs_for
from quat_gpu_node.pipeline import Delivery, Pipeline
from quat_gpu_node.pipeline.companion import companion_decoder
from quat_gpu_node.pipeline.tf_input import transform_decoder
from quat_gpu_node.plan import Plan, PlanCache
from quat_gpu_node.settings import from_keywords
from quat_gpu_node.tf.pair import PAIR_SOURCE

TYPES = {"/imu": IMU, "/camera": ODOMETRY, "/arm": IMU, "/compared": ODOMETRY, "/raw": IMU, "/gyro": IMU}
COMPANIONS = {"/accel": ("accel", IMU), "/mag": ("mag", messages.MAGNETIC_FIELD)}
PAIRS = ["map:base", "base:camera"]
SOURCES = {topic: describe(messages.definition(name)) for topic, name in TYPES.items()}
SOURCES |= dict.fromkeys(PAIRS, PAIR_SOURCE)
_OWN = {
    "/camera": {"target_frame": "base"},
    "/arm": {"target_frame": "base"},
    "/compared": {"relative_to": "map:base"},
    "/raw": {"fuse": True, "target_frame": "base"},
    "/gyro": {"fuse": True, "accel_topic": "/accel", "mag_topic": "/mag", "gyro_stddev": [0.1, 0.2, 0.3]},
}
_CHANGES = [
    {},
    {"unwrap": True, "max_tilt_deg": 12.0},
    {"world_rpy_deg": [0, 0, 45], "output_world_frame": "site", "output_frame": "body"},
    {"zero": "heading", "euler": "ZXY"},
    {"time_offset": 0.004},
    {"gyro_axes": "y,x,-z", "accel_bias": [0.1, 0, 0], "declination_deg": 5.0},
]
STEP_NS = 10**7


def settings_with(changes, without=()):
    used = [name for name in SOURCES if name not in without]
    per_topic = {name: _OWN.get(name, {}) | changes.get(name, {}) for name in used}
    topics, pairs = [name for name in used if name in TYPES], [name for name in used if name in PAIRS]
    return from_keywords(
        {"topics": topics, "tf_pairs": pairs, "per_topic": per_topic, "stale_seconds": 600.0}
    )


def events(seed, steps):
    """Each is a method's name, the log time, and its other arguments. The motion is calm, so plans last."""
    rng, changes, lap_start = np.random.default_rng(seed), {}, 0

    def quat(step, rate):
        return tuple(Rotation.from_euler("xyz", (0.2 * np.sin(step / 9), 0.1, step * rate)).as_quat())

    def static(now_ns):
        mount = ("base", "camera", tuple(Rotation.random(random_state=rng.integers(99)).as_quat()), (1, 0, 2))
        return "send", now_ns, "/tf_static", [messages.tf([mount])]

    yield static(10**12)
    for step in range(steps):
        now_ns, choice, name = 10**12 + step * STEP_NS, rng.random(), str(rng.choice([*SOURCES]))
        if choice < 0.25 or step < len(SOURCES):
            name = [*SOURCES][step] if step < len(SOURCES) else name
            plain = [output.name for output in outputs_for(SOURCES[name]) if not output.latched]
            yield (
                "subscribe",
                now_ns,
                name,
                {*map(str, rng.choice(plain, rng.integers(step < len(SOURCES), 4)))},
            )
        elif choice < 0.29:
            yield "zero", now_ns, str(rng.choice(["heading", "level", "attitude", "none"]))
        elif choice < 0.37:
            changes[name] = _CHANGES[rng.integers(len(_CHANGES))]
            yield "change", now_ns, settings_with(changes)
        elif choice < 0.39 and name != "map:base":
            yield "change", now_ns, settings_with(changes, without=[name])
            yield "change", now_ns, settings_with(changes)
        elif choice < 0.42:
            yield static(now_ns)
        elif choice < 0.44:
            lap_start = step
        elif choice < 0.6:
            yield "report", now_ns
        stamp_ns = 10**9 + (step - lap_start) * STEP_NS
        if step % 5 == 0:
            yield (
                "send",
                now_ns,
                "/tf",
                [messages.tf([("map", "odom", quat(step, 0.01))], stamp_ns + 6 * STEP_NS)],
            )
        joints = [
            ("odom", "base", quat(step, 0.3), (step, 0, 0)),
            ("base", "hand", quat(step, -0.1), (0, 1, 0)),
        ]
        yield "send", now_ns, "/tf", [messages.tf(joints, stamp_ns)]
        own, stamp_ns = quat(step, 0.4) if rng.random() < 0.95 else (0, 0, 0, 0), stamp_ns + STEP_NS // 2
        vectors = {"gyro": (0.1, 0, step / 100), "accel": (0, step / 100, 9.8)}
        for topic, frame in (("/imu", "imu"), ("/arm", "hand"), ("/raw", "camera"), ("/gyro", "imu")):
            yield "send", now_ns, topic, [messages.imu(own, stamp_ns, frame, **vectors)]
        if step % 2:
            yield "send", now_ns, "/accel", [messages.imu(own, stamp_ns, **vectors)]
        if step % 40 < 20 and not step % 5:
            yield "send", now_ns, "/mag", [messages.magnetic_field((2e-5, step * 1e-7, -4e-5), stamp_ns)]
        for topic in ("/camera", "/compared"):
            yield (
                "send",
                now_ns,
                topic,
                [messages.odometry(own, stamp_ns, "odom", "camera", position=(step, 1, 2))],
            )


@contextmanager
def without_plans():
    def work_it_out(cache, key, data, record, skip=0):
        (plan := Plan(data)).discard()
        record(plan)

    with patch.object(PlanCache, "run_or_record", work_it_out):
        yield


class Listeners:
    """A consumer that keeps the messages of the outputs that are subscribed to, and of the latched ones."""

    def __init__(self, source, heard):
        self._outputs, self._heard = outputs_for(source), heard
        self._latches = {
            output: Latch(heard[output.name].append) for output in self._outputs if output.latched
        }
        self.say_tilt_is_unknown()
        self.subscribe(())

    def say_tilt_is_unknown(self):
        if TILTED in self._latches:
            self._latches[TILTED].send(TRUE)

    def subscribe(self, names):
        self.delivery = Delivery.to(
            tuple(
                Sender(
                    output, self._latches[output].send if output.latched else self._heard[output.name].append
                )
                for output in self._outputs
                if output.latched or output.name in names
            )
        )


@cache
def _decoder_of(vector, type_name):
    return companion_decoder(vector, messages.definition(type_name))


class BarePipeline:
    """It takes the `events`. `heard` has its messages, by input and output."""

    def __init__(self):
        self.pipeline = Pipeline(settings_with({}), open_device("auto", resident=True), Lookback.RECENT)
        self.heard, self.statuses = defaultdict(lambda: defaultdict(list)), []
        self._decoder = transform_decoder(messages.definition(messages.TF))
        self._listeners, self._subscribed = {}, defaultdict(set)
        self.change(0, self.pipeline.settings)

    def send(self, now_ns, topic, sent):
        tf, times = self.pipeline.tf, [now_ns] * len(sent)
        if topic in TYPES:
            self.pipeline.receive(topic, sent, times)
        elif topic in COMPANIONS:
            (vector, type_name), imu = COMPANIONS[topic], self.pipeline.topics["/gyro"]
            imu.companions[vector].receive(_decoder_of(vector, type_name), sent, times)
            imu.unjoined.release()
        else:
            (tf.receive_moving if topic == "/tf" else tf.receive_static)(self._decoder, sent, times)

    def subscribe(self, _, name, outputs):
        self._subscribed[name] = outputs
        self._listeners[name].subscribe(outputs)

    def zero(self, _, what):
        self.statuses.append(self.pipeline.clear_zero() if what == "none" else self.pipeline.zero(what))

    def change(self, _, settings):
        self.pipeline.change(settings)
        for name in self.pipeline.topics.keys() - {*settings.topics}:
            self.pipeline.remove(name)
            self._listeners[name].say_tilt_is_unknown()
        for name in (name for name in settings.topics if name not in self.pipeline.topics):
            listeners = self._listeners[name] = Listeners(SOURCES[name], self.heard[name])
            listeners.subscribe(self._subscribed[name])
            if name in PAIRS:
                self.pipeline.add_pair(name, listeners)
            else:
                self.pipeline.add(name, SOURCES[name], listeners, messages.definition(TYPES[name]))

    def report(self, now_ns):
        self.pipeline.expire(now_ns)
        self.pipeline.tf.follow_static_pairs(now_ns, repeats=True)
        for name in self.pipeline.topics:
            status = self.pipeline.report(name, named=True).status
            self.statuses.append(
                SimpleNamespace(codes=[f.code for f in status.findings], values=status.values)
            )
