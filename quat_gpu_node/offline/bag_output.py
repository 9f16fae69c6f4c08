"""Batches as the node's output topics, in a bag.

Each `batch` message covers 0.1 s.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cache, reduce
from itertools import accumulate, chain, count
from operator import or_

import numpy as np
from rosbags.typesys import Stores, get_typestore

from quat_gpu_node.batch import NS_PER_SECOND, Array, Batch, Frames, Serialized, Want
from quat_gpu_node.errors import SettingsError
from quat_gpu_node.messages.decoder import joined
from quat_gpu_node.offline.passthrough import Passthrough
from quat_gpu_node.offline.run import OfflineRun
from quat_gpu_node.outputs.corrected import corrected_extras
from quat_gpu_node.outputs.topics import (
    CORRECTED,
    NOTHING,
    OUTPUTS,
    TILT_DEG,
    TILTED,
    Output,
    encode,
    encode_changes,
    output_prefix,
    outputs_for,
)
from quat_gpu_node.pipeline.frame_rotations import FrameRotations
from quat_gpu_node.readers.source import RecordedTopic
from quat_gpu_node.settings import NODE_NAME
from quat_gpu_node.writers.rosbag2 import LATCHED, Bag, require_ros2_times

OFFERED = tuple(output.name for output in OUTPUTS)
_BY_DEFAULT = tuple(name for name in OFFERED if name not in (CORRECTED.name, TILT_DEG.name, TILTED.name))
_CLOUD_SPAN_NS = NS_PER_SECOND // 10


def write_topics(bag: Bag, run: OfflineRun, outputs: Sequence[str], keep: bool) -> None:
    """Write the named outputs, or the usual ones, at their inputs' log times. `keep` adds the input's own."""
    streams = _Streams(run, outputs)
    passthrough = Passthrough(run, streams.writes) if keep else None
    if passthrough:
        passthrough.begin(bag)
    extras = corrected_extras if streams.corrected else None
    with run.batches(
        streams.want, passthrough.names if passthrough else (), extras, streams.corrected
    ) as blocks:
        for block, batches in blocks:
            kept = passthrough.of(block) if passthrough else []
            bag.write([*kept, *(messages for batch in batches for messages in streams.encode(batch))])
    if passthrough:
        passthrough.finish()


class _Streams:
    """Each stream's topics and encoder."""

    def __init__(self, run: OfflineRun, names: Collection[str]) -> None:
        if unknown := [name for name in names if name not in OFFERED]:
            raise SettingsError(f"--outputs takes {', '.join(OFFERED)}; not {unknown[0]!r}")
        self._run = run
        chosen = [*(names or _BY_DEFAULT), *[TILT_DEG.name] * run.settings.tilt]
        self._node = f"{run.request.namespace}/{NODE_NAME}"
        self._outputs: dict[str, list[Output]] = {}
        for topic, source in run.sources.items():
            possible = outputs_for(source)
            self._outputs[topic] = [output for output in possible if output.name in chosen]
            if not self._outputs[topic]:
                has = ", ".join(output.name for output in possible)
                raise SettingsError(f"{topic} has none of the --outputs, only {has}")
        self.corrected = {t: None for t, own in self._outputs.items() if own[-1].name == CORRECTED.name}
        for topic in self.corrected:
            rotations = FrameRotations(run.sources[topic], run.settings.for_topic(topic))
            if options := ["--" + name.replace("_", "-") for name in rotations.unnamed_frames]:
                raise SettingsError(
                    f"corrected needs {' and '.join(options)}, to name the rotated frames of {topic}"
                )
        self.want = reduce(or_, (output.want for own in self._outputs.values() for output in own), Want.FLAGS)
        self._streams: dict[tuple[str, Frames | None], tuple[_States, list[RecordedTopic]]] = {}
        self._prefixes: set[str] = set()
        self._names = {
            (output_prefix(topic, None, self._node), output.name, source.stream_per_frame_pair)
            for topic, source in run.sources.items()
            for output in self._outputs[topic]
        }
        """Each output's prefix and last name, and whether a frame pair comes between the two."""

    def writes(self, name: str) -> bool:
        """Whether a topic of this name may be among the outputs."""
        folder, _, leaf = name.rpartition("/")
        above = accumulate(f"{word}/" for word in folder.split("/"))
        return (f"{folder}/", leaf, False) in self._names or any(
            (a, leaf, True) in self._names for a in above
        )

    def encode(self, batch: Batch) -> Iterator[tuple[RecordedTopic, Serialized]]:
        outputs = self._outputs[batch.topic]
        require_ros2_times(batch.topic, batch.samples.stamp_ns)
        require_ros2_times(batch.topic, batch.samples.log_time_ns)
        for pair, rows in batch.streams(self._run.sources[batch.topic]) if len(batch) else ():
            if (batch.topic, pair) not in self._streams:
                prefix = self._free_prefix(output_prefix(batch.topic, pair, self._node))
                states = _States(
                    round(self._run.settings.for_topic(batch.topic).stale_seconds * NS_PER_SECOND)
                )
                self._streams[batch.topic, pair] = states, [_topic(prefix, output) for output in outputs]
            states, topics = self._streams[batch.topic, pair]
            for output, topic in zip(outputs, topics, strict=True):
                encoded = (
                    states.changes(output, rows)
                    if output.latched
                    else encode(output, rows, cloud_span_ns=_CLOUD_SPAN_NS)
                )
                yield topic, _packed(*encoded)

    def _free_prefix(self, prefix: str) -> str:
        """An output prefix that is not yet taken. Names such as imu-1 and imu_1 would give the same one."""
        choices = chain([prefix], (f"{prefix[:-1]}_{number}/" for number in count(2)))
        free = next(choice for choice in choices if choice not in self._prefixes)
        self._prefixes.add(free)
        return free


def _packed(messages: Array, log_time_ns: Array) -> Serialized:
    """An array of bytes objects, or of fixed-size void, in one buffer."""
    if messages.dtype.kind != "V":
        return joined(messages.tolist(), log_time_ns)
    starts, sizes = np.arange(len(messages)) * messages.itemsize, np.full(len(messages), messages.itemsize)
    return Serialized(np.ascontiguousarray(messages).view(np.uint8), starts, sizes, log_time_ns)


class _States:
    """One stream's latched outputs. As in the node, `tilted` is true during a silence."""

    def __init__(self, stale_ns: int) -> None:
        self._stale_ns = stale_ns
        self._last: dict[Output, tuple[Array, Array]] = {}
        """The state and the log time of each output's last row."""

    def changes(self, output: Output, batch: Batch) -> tuple[Array, Array]:
        batch = batch if output.with_invalid_rows else batch.take(batch.usable_rows())
        if batch.corrected or not len(batch):
            return NOTHING
        own, last = (output.values(batch), batch.samples.log_time_ns), self._last.get(output)
        self._last[output] = own[0][-1:].copy(), own[1][-1:].copy()
        states, log_time_ns = map(np.concatenate, zip(last, own, strict=True)) if last else own
        if output is TILTED:
            silent = np.flatnonzero(np.diff(log_time_ns) > self._stale_ns)
            states = np.insert(states, silent + 1, True)
            log_time_ns = np.insert(log_time_ns, silent + 1, log_time_ns[silent] + self._stale_ns)
        messages, log_time_ns = encode_changes(states, log_time_ns)
        return messages[bool(last) :], log_time_ns[bool(last) :]


def _topic(prefix: str, output: Output) -> RecordedTopic:
    qos = LATCHED if output.latched else ""
    return RecordedTopic(
        prefix + output.name,
        output.type_name,
        encoding="cdr",
        schema=_schema(output.type_name),
        schema_encoding="ros2msg",
        qos=qos,
    )


@cache
def _schema(type_name: str) -> str:
    return get_typestore(Stores.LATEST).generate_msgdef(type_name, ros_version=2)[0]
