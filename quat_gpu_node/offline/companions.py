"""A recording's `accel_topic` and `mag_topic`: finding them by their frames, and reading them.

These topics are kept in memory, at 60 bytes a sample.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher

from quat_gpu_node.batch import Samples, Source
from quat_gpu_node.errors import InputError
from quat_gpu_node.messages import NO_QUATERNION, motion_extras
from quat_gpu_node.offline.read_ahead import ReadAhead
from quat_gpu_node.offline.topic_selection import Catalog, listed
from quat_gpu_node.outputs.topics import is_output
from quat_gpu_node.pipeline.companion import (
    FIELD_TYPE,
    IMU_TYPE,
    VECTOR_TYPE,
    Companion,
    companion_extras,
    companion_topics,
)
from quat_gpu_node.readers.source import ALL_TIME, Reader
from quat_gpu_node.settings import Settings

_SENSOR_WORDS = re.compile(r"gyro(scope)?|accel(erometer)?|mag(netometer)?|compass|imu|^/")
_MOST_PEEKED_BLOCKS = 4


def companion_sources(
    catalog: Catalog, settings: Settings, topics: Mapping[str, Source]
) -> dict[str, Source]:
    """What the companions of these topics hold. Raises `InputError` if one is absent or of a wrong type."""
    sources = {}
    for topic in topics:
        for vector, name in companion_topics(topic, settings.for_topic(topic)).items():
            if name not in catalog:
                known = listed(other for other, kind in catalog.types.items() if _holds(vector, kind))
                others = f"; it can be {known}" if known else ""
                raise InputError(f"the recording has no topic {name}, which is the {vector}_topic{others}")
            is_message = "/msg/" in catalog.types[name]
            if is_message:
                companion_extras(vector, catalog.types[name])
            sources[name] = catalog.source(name, NO_QUATERNION if is_message else "")
    return sources


def vector_extras(source: Source) -> dict[str, str]:
    """The extras of a topic that is read as a companion. A bare vector may be either kind."""
    if source.field != NO_QUATERNION:
        return motion_extras(source)
    kinds = (vector for vector in ("accel", "mag") if _holds(vector, source.type_name))
    return {
        name: path for vector in kinds for name, path in companion_extras(vector, source.type_name).items()
    }


def load_companions(
    readers: Sequence[Reader], memory: ReadAhead, sources: Mapping[str, Source], wanted: set[tuple[str, str]]
) -> dict[tuple[str, str], Companion]:
    """All samples of each wanted vector and topic."""
    companions = {(vector, name): Companion(vector) for vector, name in wanted}
    for reader in (reader for reader in readers if sources.keys() & reader.topics.keys()):
        for block in memory.read(reader, sources, ALL_TIME, (), vector_extras):
            for (vector, name), companion in companions.items():
                if name in block.samples and vector in block.samples[name].extras:
                    companion.extend(block.samples[name])
    for (vector, name), companion in companions.items():
        if not companion.is_complete:
            raise InputError(f"{name} has no reading, so it cannot be the {vector}_topic")
    return companions


def with_found_companions(
    readers: Sequence[Reader], catalog: Catalog, settings: Settings, sources: Mapping[str, Source]
) -> tuple[Settings, list[str]]:
    """The settings with the companions that share an IMU's frame, and a note on each.

    A field that is found is only checked: it makes no heading absolute.
    """
    imus = [topic for topic, source in sources.items() if source.type_name == IMU_TYPE]
    kinds = {
        name: "accel" if kind == IMU_TYPE else "mag"
        for name, kind in catalog.types.items()
        if (kind in (IMU_TYPE, FIELD_TYPE) or (kind == VECTOR_TYPE and "mag" in name))
        and not is_output(name, catalog)
    }
    firsts = _first_rows(readers, catalog, kinds) if imus and len(kinds) > 1 else {}
    per_topic, notes = dict(settings.per_topic), []
    for topic in (topic for topic in imus if topic in firsts and _reads(firsts[topic], "gyro")):
        own = settings.for_topic(topic)
        is_open = {
            "accel": not (own.accel_topic or _reads(firsts[topic], "accel")),
            "mag": not (own.mag_topic or own.fuse),
        }
        for vector in filter(is_open.get, is_open):
            if name := next(_nearest(topic, vector, firsts, kinds), ""):
                per_topic[topic] = {**per_topic.get(topic, {}), f"{vector}_topic": name}
                notes.append(f"{topic}: took {name} as its {vector}_topic, because their frames match")
    return replace(settings, per_topic=per_topic), notes


def _nearest(
    topic: str, vector: str, firsts: Mapping[str, Samples], kinds: Mapping[str, str]
) -> Iterator[str]:
    """The topics of the same device that have only this vector, with the most similar name first."""
    for name in sorted(firsts, key=lambda name: -SequenceMatcher(None, name, topic).ratio()):
        rows = firsts[name]
        is_alone = kinds[name] == vector and _reads(rows, vector) and not _reads(rows, "gyro")
        if is_alone and _device_of(rows) == _device_of(firsts[topic]):
            yield name


def _device_of(rows: Samples) -> str:
    """Its frame without the kind of sensor: `camera_gyro_frame` and `camera_accel_frame` are one device."""
    return _SENSOR_WORDS.sub("", rows.frames[0].frame_id)


def _reads(rows: Samples, vector: str) -> bool:
    if vector not in rows.extras:
        return False
    covariance = rows.extras.get(f"{vector}_covariance")
    return bool((abs(rows.extras[vector]) > 0).any() and (covariance is None or covariance[0, 0] != -1))


def _holds(vector: str, type_name: str) -> bool:
    with suppress(InputError):
        return bool(companion_extras(vector, type_name))
    return False


def _first_rows(readers: Sequence[Reader], catalog: Catalog, kinds: Mapping[str, str]) -> dict[str, Samples]:
    """The first row of each topic that has a message near the start."""
    sources: dict[str, Source] = {}
    for name, vector in kinds.items():
        with suppress(InputError):
            sources[name] = catalog.source(name, NO_QUATERNION if vector == "mag" else "")
    firsts: dict[str, Samples] = {}
    for reader in readers:
        unseen = {name: source for name, source in sources.items() if name in reader.topics.keys() - firsts}
        known_losses = len(reader.damage)
        blocks = reader.read(unseen, extras=vector_extras) if unseen else ()
        for _, block in zip(range(_MOST_PEEKED_BLOCKS), blocks, strict=False):
            firsts = {name: rows for name, rows in block.samples.items() if len(rows)} | firsts
            if unseen.keys() <= firsts.keys():
                break
        del reader.damage[known_losses:]  # Those that concern this run are found again.
    return firsts
