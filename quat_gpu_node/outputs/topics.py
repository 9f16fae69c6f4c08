"""The output topics: what they are called, and a stream's batches as their messages."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from operator import attrgetter
from struct import Struct
from typing import Any, NamedTuple

import numpy as np

from quat_gpu_node.batch import (
    ALL_ROWS,
    LOCKED,
    NEAR_OR_LOCKED,
    UNUSABLE,
    Array,
    Batch,
    Flag,
    Frames,
    Kind,
    Rows,
    Source,
    Want,
)
from quat_gpu_node.frame_pairs import MOVING_TRANSFORMS, frames_of_pair
from quat_gpu_node.messages.encoder import Template, encode_by_frames
from quat_gpu_node.outputs.cloud import cloud_columns, encode_clouds, with_vector_columns
from quat_gpu_node.outputs.corrected import corrected_type, encode_corrected
from quat_gpu_node.outputs.table_schema import to_degrees
from quat_gpu_node.plan import NO_PLAN, Plan
from quat_gpu_node.settings import NODE_NAME

_BOOL_TYPE, _FLOAT_TYPE, _MATRIX_TYPE = (
    f"std_msgs/msg/{name}" for name in ("Bool", "Float64", "Float64MultiArray")
)
_VECTOR_TYPE, _QUATERNION_TYPE = "geometry_msgs/msg/Vector3Stamped", "geometry_msgs/msg/QuaternionStamped"


@dataclass(frozen=True)
class Output:
    """One of the topics that a stream is published on."""

    name: str
    type_name: str
    values: Callable[[Batch], Any]
    """An ordinary function that gives an array, with a message's numbers in each row."""
    want: int = Want.ALL
    """The results that it is made from."""
    with_invalid_rows: bool = False

    @property
    def latched(self) -> bool:
        """Whether the output is a Bool, which is latched and sent only when it changes."""
        return self.type_name == _BOOL_TYPE


@dataclass(frozen=True)
class _HasFlag:
    bits: int

    def __call__(self, batch: Batch) -> Array:
        return np.asarray(batch.result.flags & self.bits != 0)


GIMBAL_LOCK = Output("gimbal_lock", _BOOL_TYPE, _HasFlag(LOCKED), Want.FLAGS)
NEAR_LOCK = Output("near_lock", _BOOL_TYPE, _HasFlag(NEAR_OR_LOCKED), Want.FLAGS)
RPY = Output("rpy", _VECTOR_TYPE, attrgetter("result.rpy"), Want.RPY)
RPY_DEG = Output("rpy_deg", _VECTOR_TYPE, lambda batch: to_degrees(batch.result.rpy), Want.RPY)
QUATERNION = Output("quaternion", _QUATERNION_TYPE, attrgetter("result.quat"), Want.QUAT)
MATRIX = Output("matrix", _MATRIX_TYPE, attrgetter("result.matrix"), Want.MATRIX)
TILT_DEG = Output("tilt_deg", _FLOAT_TYPE, lambda batch: to_degrees(batch.samples.extras["tilt"]), Want.TILT)
TILTED = Output(
    "tilted", _BOOL_TYPE, _HasFlag(Flag.TILTED.value | UNUSABLE), Want.FLAGS, with_invalid_rows=True
)
BATCH = Output(
    "batch", "sensor_msgs/msg/PointCloud2", cloud_columns, Want.QUAT | Want.RPY, with_invalid_rows=True
)
CORRECTED = Output("corrected", "", attrgetter("samples.extras"), Want.FLAGS, with_invalid_rows=True)
"""Its type follows the input's. It is made from batches that are marked `corrected`."""
OUTPUTS = (GIMBAL_LOCK, NEAR_LOCK, RPY, RPY_DEG, QUATERNION, MATRIX, TILT_DEG, TILTED, BATCH, CORRECTED)
VECTORS = replace(BATCH, name="vectors", values=with_vector_columns, want=BATCH.want | Want.VECTORS)
"""An IMU has this too, for the monitor. It is not written to bags."""


class Sender(NamedTuple):
    output: Output
    send: Callable[[bytes], None]
    """Publishes a serialized message. For a latched output, it is a `Latch`'s."""


class Latch:
    """Passes on a state's messages when they differ from the last."""

    def __init__(self, send: Callable[[bytes], None]) -> None:
        self._send, self._last = send, b""
        self.was_fed = False
        """Set by each message. Its owner may clear it."""

    def send(self, message: bytes) -> None:
        self.was_fed = True
        if message != self._last:
            self._last = message
            self._send(message)


NOTHING: tuple[Array, Array] = np.empty(0, object), np.empty(0, np.int64)
_BOOL = Template().slot("data", "B")
_FLOAT = Template().slot("data", "d")
_MATRIX = (
    Template()
    .constant("I", 2)
    .text("row")
    .constant("I", 3, 9)
    .text("column")
    .constant("I", 3, 3)
    .constant("I", 0, 9)
    .slot("data", "d", (3, 3))
)
_HEADERLESS = {_BOOL_TYPE: _BOOL, _FLOAT_TYPE: _FLOAT, _MATRIX_TYPE: _MATRIX}
TRUE: bytes = _BOOL.fill(1, None, {"data": np.ones(1, bool)}).tobytes()


def outputs_for(source: Source) -> tuple[Output, ...]:
    """The outputs of each stream of such an input."""
    plain = (BATCH,) if source.is_list else tuple(output for output in OUTPUTS if output is not CORRECTED)
    plain += (VECTORS,) if source.kind is Kind.IMU and not source.many else ()
    type_name = corrected_type(source)
    return (*plain, replace(CORRECTED, type_name=type_name)) if type_name else plain


def output_prefix(topic: str, pair: Frames | None = None, node: str = "/" + NODE_NAME) -> str:
    """What a stream's output names start with, as `/quat_gpu_node/imu/data/`. `node` is a full name."""
    if frames := frames_of_pair(topic):
        topic, pair = MOVING_TRANSFORMS, Frames(*frames)
    namespace = node.rpartition("/")[0] + "/"
    words = [*topic.removeprefix(namespace).split("/"), *"/".join(pair or ()).split("/")]
    tokens = (re.sub("[^A-Za-z0-9_]", "_", word) for word in words if word)
    return "/".join([node, *(token if token[0].isalpha() else "n" + token for token in tokens), ""])


def is_output(topic: str, all_topics: Container[str]) -> bool:
    """Whether a topic's name and its neighbours' show it to be an output of some instance of the node."""
    prefix, _, name = topic.rpartition("/")
    if name not in (QUATERNION.name, CORRECTED.name):
        return False
    neighbours = (f"{prefix}/{output.name}" for output in (GIMBAL_LOCK, BATCH))
    return NODE_NAME in prefix.split("/") or any(neighbour in all_topics for neighbour in neighbours)


def is_our_node(published: Iterable[tuple[str, list[str]]], node: str) -> bool:
    """Whether these topics and types show `node` to be an instance. A driver may have an `rpy_deg` too."""
    found = {
        output
        for topic, type_names in published
        for output in OUTPUTS
        if output.type_name in type_names and re.fullmatch(f"{re.escape(node)}/.+/{output.name}", topic)
    }
    return GIMBAL_LOCK in found or BATCH in found or {RPY, RPY_DEG} <= found


def is_default_name(topic: str, all_topics: Container[str]) -> bool:
    """Whether a topic may be taken without being named: it is neither an output nor a command to PX4."""
    return "/fmu/in/" not in f"/{topic}" and not is_output(topic, all_topics)


def publish(sender: Sender, batch: Batch, plan: Plan = NO_PLAN) -> None:
    """Encode one stream's batch for an output, and send the messages."""
    output, send = sender
    if isinstance(output.values, _HasFlag):
        # A plan's flags are the same at each repeat.
        for message in encode(output, batch)[0].tolist():
            plan.do(send, message)
        return
    if not len(messages := encode(output, batch, plan)[0]):
        return
    # Messages of one size lie end to end, and struct cuts them apart more quickly than NumPy does.
    cut: Callable[[], Iterable[bytes]] = messages.tolist
    if plan.reusable and messages.dtype != object:
        cut = partial(Struct(f"{messages.itemsize}s" * len(messages)).unpack, messages.view(np.uint8).data)

    def step() -> None:
        for message in cut():
            send(message)

    plan.do(step)


def encode(
    output: Output, batch: Batch, plan: Plan = NO_PLAN, cloud_span_ns: int | None = None
) -> tuple[Array, Array]:
    """One stream's messages, as an array whose `tolist()` gives bytes, and the log time of each.

    `cloud_span_ns` cuts `batch` into messages of that much log time, as a bag needs for playing.
    """
    if batch.corrected != (output.name == CORRECTED.name) or not (
        output.with_invalid_rows or batch.lock_marks
    ):
        return NOTHING
    if batch.corrected:
        return encode_corrected(batch, output.type_name, plan)
    if output.type_name == BATCH.type_name:
        return encode_clouds(batch, cloud_span_ns, plan, output.values)
    batch = batch if output.with_invalid_rows else batch.take(batch.usable_rows())
    # An attribute is one of the plan's own arrays, which each repeat has already filled.
    values = (NO_PLAN if isinstance(output.values, attrgetter) else plan).compute(output.values, batch)
    samples = batch.samples
    if output.latched:
        return encode_changes(values, samples.log_time_ns)
    if output.type_name in _HEADERLESS:
        return _HEADERLESS[output.type_name].fill(
            len(batch), None, {"data": values}, plan
        ), samples.log_time_ns

    def stamped(frames: Frames, rows: Rows) -> Array:
        stamp_ns, data = (
            (samples.stamp_ns, values) if rows is ALL_ROWS else (samples.stamp_ns[rows], values[rows])
        )
        return _stamped(frames.frame_id, data.shape[1]).fill(len(data), stamp_ns, {"data": data}, plan)

    return encode_by_frames(samples, stamped), samples.log_time_ns


def encode_changes(states: Array, log_time_ns: Array) -> tuple[Array, Array]:
    """As `encode`, for the first of (N,) booleans and for each that differs from the one before."""
    rows = np.flatnonzero(np.concatenate(([True], states[1:] != states[:-1])))
    return _BOOL.fill(len(rows), None, {"data": states[rows]}), log_time_ns[rows]


@lru_cache(maxsize=1024)
def _stamped(frame_id: str, size: int) -> Template:
    return Template().header(frame_id).slot("data", "d", (size,))
