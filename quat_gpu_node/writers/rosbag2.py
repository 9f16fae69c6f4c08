"""A ROS 2 bag: one MCAP file, bare or in a folder beside its metadata.yaml."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import yaml
import zstandard
from mcap.records import Attachment, Metadata
from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import ReaderError
from rosbags.rosbag2.metadata import dump_qos_v8, parse_qos

from quat_gpu_node.batch import NS_PER_SECOND, Array, Serialized
from quat_gpu_node.errors import OutputError
from quat_gpu_node.readers.serialized import ROSBAG2_KEY, ROSBAG2_RECORD, rosbag2_record
from quat_gpu_node.readers.source import RecordedTopic
from quat_gpu_node.writers.mcap_file import McapWriter

# Humble's, and the first with type hashes. Every rosbag2 from Humble on reads both, with QoS as numbers.
_METADATA_VERSION, _VERSION_WITH_HASHES = 5, 7
_MAX_QOS_CHARACTERS = 1 << 17
_ABOUT = "quat_gpu_node"
_INFORMATION = "rosbag2_bagfile_information"
_UNSET = QosTime(0, 0)
LATCHED = dump_qos_v8(
    [
        Qos(
            QosHistory.KEEP_LAST,
            1,
            QosReliability.RELIABLE,
            QosDurability.TRANSIENT_LOCAL,
            _UNSET,
            _UNSET,
            QosLiveliness.AUTOMATIC,
            _UNSET,
            avoid_ros_namespace_conventions=False,
        )
    ]
)


class Bag:
    """A ROS 2 bag that is being written. Get one from `write_bag`."""

    def __init__(self, mcap: McapWriter) -> None:
        self._mcap = mcap
        self._channels: dict[str, tuple[RecordedTopic, int]] = {}
        self._custom_data: dict[str, str] = {}
        self._type_hashes: dict[str, str] = {}
        """Each topic's type hash, from the metadata of the bags that are copied."""

    def declare(self, topic: RecordedTopic) -> int:
        """The topic's channel, made on first use. The first definition and QoS hold."""
        if topic.name not in self._channels:
            schema = (topic.type_name, topic.schema_encoding, topic.schema)
            metadata = {"offered_qos_profiles": _numeric_qos(topic.qos)}
            topic = replace(topic, type_hash=topic.type_hash or self._type_hashes.get(topic.name, ""))
            metadata |= {"topic_type_hash": topic.type_hash} if topic.type_hash else {}
            self._channels[topic.name] = topic, self._mcap.add_channel(topic.name, "cdr", schema, metadata)
        first, channel = self._channels[topic.name]
        if first.type_name != topic.type_name:
            raise OutputError(
                f"{topic.name} cannot hold both {first.type_name} and {topic.type_name} in one bag"
            )
        return channel

    def write(self, messages: Sequence[tuple[RecordedTopic, Serialized]]) -> None:
        """Write CDR messages of several topics, merged by log time."""
        for topic, part in messages:
            require_ros2_times(topic.name, part.log_time_ns)
        self._mcap.write([(self.declare(topic), part) for topic, part in messages])

    def attach(self, record: Attachment | Metadata) -> None:
        """Copy an attachment or metadata. Of rosbag2's record, keep only custom data and type hashes."""
        if isinstance(record, Attachment) or record.name not in (ROSBAG2_RECORD, _ABOUT):
            self._mcap.attach(record)
        elif record.name == ROSBAG2_RECORD:
            with suppress(yaml.YAMLError, LookupError, TypeError, AttributeError, RecursionError):
                self._keep(yaml.load(record.metadata[ROSBAG2_KEY], yaml.BaseLoader))

    def _keep(self, document: dict[str, Any]) -> None:
        information = document.get(_INFORMATION, document)
        if isinstance(custom_data := information.get("custom_data"), dict):
            self._custom_data |= {key: text for key, text in custom_data.items() if isinstance(text, str)}
        for topic in (each["topic_metadata"] for each in information["topics_with_message_count"]):
            if isinstance(type_hash := topic.get("type_description_hash"), str):
                self._type_hashes[topic["name"]] = type_hash

    def information(self, file_name: str) -> dict[str, Any]:
        """What rosbag2 keeps under `rosbag2_bagfile_information`."""
        start, end = self._mcap.span_ns or (0, 0)

        def extent() -> dict[str, Any]:
            return {
                "starting_time": {"nanoseconds_since_epoch": start},
                "duration": {"nanoseconds": end - start},
                "message_count": self._mcap.counts.total(),
            }

        is_later = bool(self._custom_data) or any(topic.type_hash for topic, _ in self._channels.values())
        topics = [
            {
                "topic_metadata": {
                    "name": topic.name,
                    "type": topic.type_name,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": _numeric_qos(topic.qos),
                    **({"type_description_hash": topic.type_hash} if is_later else {}),
                },
                "message_count": self._mcap.counts[channel],
            }
            for topic, channel in self._channels.values()
        ]
        return {
            "version": _VERSION_WITH_HASHES if is_later else _METADATA_VERSION,
            "storage_identifier": "mcap",
            **extent(),
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [file_name],
            "files": [{"path": file_name, **extent()}],
            **({"custom_data": self._custom_data} if is_later else {}),
        }


@contextmanager
def write_bag(path: Path, *, folder: bool, compress: bool, about: Mapping[str, str]) -> Iterator[Bag]:
    """A new bag at `path`. `about` becomes the MCAP metadata record `quat_gpu_node`."""
    file = path / f"{path.name}_0.mcap" if folder else path
    file.parent.mkdir(exist_ok=True)
    with file.open("wb") as stream:
        mcap = McapWriter(stream, zstandard.ZstdCompressor(1).compress if compress else None)
        bag = Bag(mcap)
        yield bag
        information = bag.information(file.name)
        mcap.attach(rosbag2_record(_dump(information)))
        mcap.attach(Metadata(_ABOUT, dict(about)))
        mcap.finish()
    if folder:
        (path / "metadata.yaml").write_text(_dump({_INFORMATION: information}), "utf-8")


def require_ros2_times(topic: str, times_ns: Array) -> None:
    """Raise an error for a time that does not fit the int32 seconds of ROS 2."""
    if len(times_ns) and (latest := int(times_ns.max()) // NS_PER_SECOND) >= 2**31:
        raise OutputError(
            f"{topic} has a time in the year {time.gmtime(latest).tm_year}, but a ROS 2 bag holds none "
            "after 19 January 2038: write a table instead"
        )


def is_latched(topic: RecordedTopic) -> bool:
    """Whether a late subscriber was given the topic's earlier messages."""
    return any(offer.durability is QosDurability.TRANSIENT_LOCAL for offer in _offers(topic.qos))


@cache
def _offers(qos: str) -> list[Qos]:
    """Parse the offered QoS profiles. Garbled text gives none, as it would stop `ros2 bag play`."""
    if len(qos) > _MAX_QOS_CHARACTERS or "<<" in qos or "!" in qos:  # YAML's merges can grow without end.
        return []
    try:
        return parse_qos(qos)
    except (ReaderError, LookupError, TypeError, ValueError, AttributeError, RecursionError):
        return []


@cache
def _numeric_qos(qos: str) -> str:
    return dump_qos_v8(_offers(qos))


def _dump(information: Mapping[str, Any]) -> str:
    return yaml.safe_dump(information, sort_keys=False)
