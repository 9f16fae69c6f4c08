"""The output topics: what they are called, and a stream's batches as their messages."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from quat_gpu_node.batch import ALL_ROWS, Array, Batch, Frames, Rows, Source, Want
from quat_gpu_node.frame_pairs import MOVING_TRANSFORMS, frames_of_pair
from quat_gpu_node.messages.encoder import Template, encode_by_frames
from quat_gpu_node.outputs.cloud import encode_clouds
from quat_gpu_node.outputs.corrected import corrected_type, encode_corrected
from quat_gpu_node.outputs.table_schema import to_degrees
from quat_gpu_node.plan import NO_PLAN, Plan
from quat_gpu_node.settings import NODE_NAME


@dataclass(frozen=True)
class Output:
    """One of the topics that a stream is published on."""

    name: str
    type_name: str
    want: int
    """The results that it is made from."""
    latched: bool = False


GIMBAL_LOCK = Output("gimbal_lock", "std_msgs/msg/Bool", Want.FLAGS, latched=True)
RPY = Output("rpy", "geometry_msgs/msg/Vector3Stamped", Want.RPY)
RPY_DEG = Output("rpy_deg", "geometry_msgs/msg/Vector3Stamped", Want.RPY)
QUATERNION = Output("quaternion", "geometry_msgs/msg/QuaternionStamped", Want.QUAT)
MATRIX = Output("matrix", "std_msgs/msg/Float64MultiArray", Want.MATRIX)
TILT_DEG = Output("tilt_deg", "std_msgs/msg/Float64", Want.TILT)
BATCH = Output("batch", "sensor_msgs/msg/PointCloud2", Want.QUAT | Want.RPY)
CORRECTED = Output("corrected", "", Want.FLAGS)
"""Its type follows the input's."""
OUTPUTS = (GIMBAL_LOCK, RPY, RPY_DEG, QUATERNION, MATRIX, TILT_DEG, BATCH, CORRECTED)

_NOTHING: tuple[Array, Array] = np.empty(0, object), np.empty(0, np.int64)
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


def outputs_for(source: Source) -> tuple[Output, ...]:
    """The outputs of each stream of such an input."""
    is_list = source.many and not source.stream_per_frame_pair
    plain = (BATCH,) if is_list else tuple(output for output in OUTPUTS if output is not CORRECTED)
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


class StreamEncoder:
    """Serializes one stream's batches, which must come in order.

    `cloud_span_ns` cuts `batch` into messages of that much log time, as a bag needs for playing.
    """

    def __init__(self, cloud_span_ns: int | None = None) -> None:
        self._cloud_span_ns = cloud_span_ns
        self._lock_mark = b"\2"
        """The state last sent. It starts as neither, so that the first is always sent."""

    def encode(self, output: Output, batch: Batch, plan: Plan = NO_PLAN) -> tuple[Array, Array]:
        """The messages, as an array whose `tolist()` gives bytes, and the log time of each.

        `gimbal_lock` has a message only for a change, so no plan can repeat it.
        """
        if batch.corrected != (output.name == CORRECTED.name):
            return _NOTHING
        if batch.corrected:
            return encode_corrected(batch, output.type_name, plan)
        if output is BATCH:
            return encode_clouds(batch, self._cloud_span_ns, plan)
        if output is GIMBAL_LOCK:
            return self._lock_changes(batch)
        if not batch.lock_marks:
            return _NOTHING
        batch = batch.take(batch.usable_rows())
        result, samples = batch.result, batch.samples
        if output is MATRIX:
            return _MATRIX.fill(len(batch), None, {"data": result.matrix}, plan), samples.log_time_ns
        if output is TILT_DEG:
            # A frame pair's first rows were computed before its subscribers were known.
            if "tilt" not in samples.extras:
                return _NOTHING
            tilt = plan.compute(to_degrees, samples.extras["tilt"])
            return _FLOAT.fill(len(batch), None, {"data": tilt}, plan), samples.log_time_ns
        values = result.quat if output is QUATERNION else result.rpy
        if output is RPY_DEG:
            values = plan.compute(to_degrees, values)

        def stamped(frames: Frames, rows: Rows) -> Array:
            stamp_ns, data = (
                (samples.stamp_ns, values) if rows is ALL_ROWS else (samples.stamp_ns[rows], values[rows])
            )
            return _stamped(frames.frame_id, data.shape[1]).fill(len(data), stamp_ns, {"data": data}, plan)

        return encode_by_frames(samples, stamped), samples.log_time_ns

    def lock_changes_in(self, batch: Batch) -> bool:
        return bool(batch.lock_marks.strip(self._lock_mark))

    def _lock_changes(self, batch: Batch) -> tuple[Array, Array]:
        if not self.lock_changes_in(batch):
            return _NOTHING
        marks = np.frombuffer(self._lock_mark + batch.lock_marks, np.uint8)
        self._lock_mark = batch.lock_marks[-1:]
        changes = np.flatnonzero(marks[1:] != marks[:-1])
        log_time_ns = batch.samples.log_time_ns[batch.usable_rows()][changes]
        return _BOOL.fill(len(changes), None, {"data": marks[changes + 1]}), log_time_ns


@lru_cache(maxsize=1024)
def _stamped(frame_id: str, size: int) -> Template:
    return Template().header(frame_id).slot("data", "d", (size,))
