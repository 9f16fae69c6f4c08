"""The input's own messages, for a bag that keeps them.

Definitions, log times, QoS profiles, publish times and sequence numbers are copied. So are MCAP attachments
and metadata, whatever `--start` and `--end` are. ROS 1's standard types get their Jazzy layout, and latched
topics stay latched. A topic that a ROS 2 bag cannot store, such as one in JSON, is reported as damage.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from quat_gpu_node.errors import InputError
from quat_gpu_node.messages.definition import all_fields
from quat_gpu_node.offline.run import OfflineRun
from quat_gpu_node.readers.serialized import Messages
from quat_gpu_node.readers.source import ALL_TIME, Block, Reader, RecordedTopic, Span
from quat_gpu_node.text import counted
from quat_gpu_node.writers.ros1 import Ros1Converter
from quat_gpu_node.writers.rosbag2 import LATCHED, Bag, is_latched
from quat_gpu_node.writers.schemas import schema_text

_STATIC_TF = "tf_static"


class Passthrough:
    """Every topic of the inputs as a ROS 2 bag holds it, but those that `is_replaced` by new outputs."""

    def __init__(self, run: OfflineRun, is_replaced: Callable[[str], bool]) -> None:
        self._run = run
        self._bags = [
            reader for reader in run.readers if any(topic.encoding for topic in reader.topics.values())
        ]
        if not self._bags:
            raise InputError(f"--keep copies a bag's messages, but {run.readers[0].path} holds none")
        self._converter = cache(Ros1Converter)
        self._kept: dict[tuple[Reader, str], tuple[RecordedTopic, Ros1Converter | None]] = {}
        self._malformed: Counter[str] = Counter()
        names = {name: None for reader in self._bags for name in reader.topics}
        if replaced := [name for name in names if is_replaced(name)]:
            run.remarks.notes.append(
                f"new outputs replace {len(replaced)} of the recording's topics, such as {replaced[0]}"
            )
        for reader in self._bags:
            for name in reader.topics.keys() - replaced:
                try:
                    self._kept[reader, name] = self._in_ros2(reader, reader.topics[name])
                except InputError as error:
                    if reader.topics[name].count != 0:
                        run.remarks.damage.append(f"{name} of {reader.path} is not kept: {error}")
        self.names = {name for _, name in self._kept}

    def begin(self, bag: Bag) -> None:
        """Write all but the messages, and move to `--start` what a subscriber would have had by then."""
        for reader in self._bags:
            for record in reader.attachments():
                bag.attach(record)
        for topic, _ in sorted(self._kept.values(), key=lambda kept: kept[0].name):
            bag.declare(topic)
        start_ns = self._run.span.start_ns
        if start_ns == ALL_TIME.start_ns:
            return
        latest: dict[str, tuple[RecordedTopic, Messages]] = {}
        for reader in self._bags:
            latched = [
                name
                for name in reader.topics
                if (reader, name) in self._kept and is_latched(self._kept[reader, name][0])
            ]
            for block in reader.read({}, Span(end_ns=start_ns - 1), latched):
                for topic, messages in self.of(block):
                    # Each publisher of static transforms has its own; other topics have one state.
                    if topic.name.endswith(_STATIC_TF):
                        bag.write([(topic, _moved(messages, start_ns))])
                    elif len(messages):
                        latest[topic.name] = topic, _moved(messages.take(slice(-1, None)), start_ns)
        bag.write(list(latest.values()))

    def of(self, block: Block) -> list[tuple[RecordedTopic, Messages]]:
        """The block's messages, in CDR."""
        kept = []
        for name, messages in block.messages.items():
            if (block.reader, name) in self._kept:
                topic, converter = self._kept[block.reader, name]
                converted = converter.convert(messages) if converter else messages
                self._malformed[name] += len(messages) - len(converted)
                kept.append((topic, converted))
        return kept

    def finish(self) -> None:
        """State what could not be converted."""
        for name, count in (+self._malformed).items():
            self._run.remarks.damage.append(f"{name}: {counted(count, 'malformed ROS 1 message')} not kept")

    def _in_ros2(self, reader: Reader, topic: RecordedTopic) -> tuple[RecordedTopic, Ros1Converter | None]:
        if topic.encoding not in ("cdr", "ros1"):
            raise InputError(f"a ROS 2 bag cannot hold its encoding, {topic.encoding!r}")
        if not topic.qos and (topic.latched or topic.name.endswith(_STATIC_TF)):
            topic = replace(topic, qos=LATCHED)
        if not topic.schema.strip():
            try:
                topic = replace(
                    topic, schema=schema_text(reader.definition(topic.name)), schema_encoding="ros2msg"
                )
            except InputError:
                if topic.encoding == "ros1":
                    raise
                # Viewers need the definition, but ROS plays without it.
                topic = replace(topic, schema_encoding="")
        if topic.encoding == "cdr":
            return topic, None
        all_fields(reader.definition(topic.name))  # rosbags sets no limits of its own.
        converter = self._converter(topic.type_name, topic.schema)
        return replace(topic, schema=converter.schema, schema_encoding="ros2msg"), converter


def _moved(messages: Messages, time_ns: int) -> Messages:
    return replace(messages, log_time_ns=np.full(len(messages), time_ns))
