"""A topic's message definition: as recorded, from the user's `.msg` files, or built in."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from rosbags.interfaces import Nodetype, Typestore
from rosbags.interfaces.typing import BaseDesc, FieldDesc, NameDesc, Typesdict
from rosbags.typesys import Stores, TypesysError, get_types_from_idl, get_types_from_msg, get_typestore

from quat_gpu_node.errors import InputError
from quat_gpu_node.messages.definition import Definition, Field, LimitError, resolve
from quat_gpu_node.readers.source import RecordedTopic

MAX_SCHEMA_CHARACTERS = 1 << 20
IDL_HEADING = re.compile(r"^=+\nIDL: .*\n", re.MULTILINE)
IDL_COMMENT_OR_TEXT = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|("(?:\\.|[^"\\])*"?)', re.DOTALL)
PARSE_ERRORS = (TypesysError, ValueError, KeyError, AssertionError, RecursionError)
_NUMPY_NAMES = {"byte": "uint8", "char": "uint8"}
# rosbags gives some empty types this field, although ROS 1 does not serialize it.
_PLACEHOLDER = "structure_needs_at_least_one_member"
# Humble's bags hold no definitions. This type has had the same fields since PX4 1.13.
_PX4_ATTITUDE = "px4_msgs/msg/VehicleAttitude"
_PX4_ATTITUDE_FIELDS = """
uint64 timestamp
uint64 timestamp_sample
float32[4] q
float32[4] delta_q_reset
uint8 quat_reset_counter
"""


class Definitions:
    """A bag's message definitions. Each is parsed on first use, so a bad one affects no other."""

    def __init__(self, msg_paths: Iterable[Path]) -> None:
        self._msg_paths = msg_paths
        self._known: dict[tuple[str, ...], Definition] = {}

    def of(self, topic: RecordedTopic) -> Definition:
        """The topic's definition, or an `InputError` that says what is missing."""
        key = topic.type_name, topic.encoding, topic.schema, topic.distribution
        if key not in self._known:
            self._known[key] = self._resolve(topic)
        return self._known[key]

    def _resolve(self, topic: RecordedTopic) -> Definition:
        if topic.encoding not in ("cdr", "ros1"):
            raise InputError(f"{topic.name!r} is encoded as {topic.encoding!r}; only CDR and ROS 1 are read")
        too_long = len(topic.schema) > MAX_SCHEMA_CHARACTERS
        try:
            recorded, fault = {} if too_long else _recorded(topic), "does not define"
        except PARSE_ERRORS:
            recorded, fault = {}, "has an unreadable definition of"
        if too_long:
            fault = f"exceeds the limit of {MAX_SCHEMA_CHARACTERS:,} characters in its definition of"
        # Registering the types would generate and run code for each, which decoding has no use for.
        store = get_typestore(Stores.EMPTY)
        needed = [topic.type_name]
        while needed:
            name = needed.pop()
            if name in store.fielddefs:
                continue
            types = recorded if name in recorded else self._look_up(name, topic)
            if name not in types:
                raise (LimitError if too_long else InputError)(
                    f"the recording {fault} {name!r}, which {topic.name!r} needs: "
                    "give its .msg file, package or workspace with --msg-path"
                )
            store.fielddefs[name] = types[name]
            items = (_item(node) for _, node in types[name][1])
            needed += [item[1] for item in items if item[0] == Nodetype.NAME]
        return definition_of(store, topic.type_name)

    def _look_up(self, name: str, topic: RecordedTopic) -> Typesdict:
        package, stem = name.split("/")[0], name.split("/")[-1]
        files = [(file, _declared_package(file)) for file in self._msg_files if file.stem == stem]
        own = [file for file, owner in files if owner == package or (not owner and package in file.parts)]
        if not own:
            standard = _built_in(name, topic)
            own = [file for file, owner in files if not owner]
            if name in standard or not own:
                return standard
        # A workspace holds the same file in src and install; differing ones are not ours to choose from.
        first = _parse_file(own[0], name)
        for other in own[1:]:
            if _parse_file(other, name)[name][1] != first[name][1]:
                raise InputError(
                    f"{own[0]} and {other} define {name!r} differently: give only one to --msg-path"
                )
        return first

    @cached_property
    def _msg_files(self) -> list[Path]:
        files = []
        for path in map(Path.absolute, self._msg_paths):
            if path.is_file():
                files.append(path)
            for folder, _, names in sorted(os.walk(path)):
                files += [Path(folder, name) for name in names if name.endswith(".msg")]
        return [file for file in files if file.is_file()]


def definition_of(typestore: Typestore, type_name: str) -> Definition:
    """The type with all that it nests. Raises `InputError`, naming any type that the store lacks."""

    def read_fields(name: str, nested: Callable[[str], Definition]) -> Iterator[Field]:
        if name not in typestore.fielddefs:
            needed_by = "" if name == type_name else f", which {type_name} needs"
            raise InputError(f"there is no definition of {name}{needed_by}")
        for field_name, node in typestore.fielddefs[name][1]:
            if field_name == _PLACEHOLDER:
                continue
            length = node[1][1] if node[0] == Nodetype.ARRAY else None
            item = _item(node)
            kind = nested(item[1]) if item[0] == Nodetype.NAME else _NUMPY_NAMES.get(item[1][0], item[1][0])
            yield Field(field_name, kind, length, node[0] == Nodetype.SEQUENCE)

    return resolve(type_name, read_fields)


def _built_in(name: str, topic: RecordedTopic) -> Typesdict:
    """The standard types of the recording's own release, as a few differ from the latest."""
    if name == _PX4_ATTITUDE:
        return _parse_msg(_PX4_ATTITUDE_FIELDS, name)
    release = "ROS1_NOETIC" if topic.encoding == "ros1" else f"ROS2_{topic.distribution.upper()}"
    own = get_typestore(Stores.__members__.get(release, Stores.LATEST)).fielddefs
    return own if name in own or topic.encoding == "ros1" else get_typestore(Stores.LATEST).fielddefs


def ros2_type_name(name: str) -> str:
    """`sensor_msgs/Imu` as `sensor_msgs/msg/Imu`."""
    if name == "tf/tfMessage":  # The same message, which often shares `/tf` with its successor.
        return "tf2_msgs/msg/TFMessage"
    return name.replace("/", "/msg/") if name.count("/") == 1 else name


def compact(text: str) -> str:
    """A definition without comment lines and runs of space, on which rosbags takes quadratic time."""
    lines = (" ".join(line.split()) for line in text.split("\n"))
    return "".join(f"{line}\n" for line in lines if line and line[0] != "#")


def _recorded(topic: RecordedTopic) -> Typesdict:
    text = compact(topic.schema)
    if not text:
        return {}
    if topic.schema_encoding in ("ros2idl", "omgidl"):
        parts = (
            get_types_from_idl(_simplified_idl(part)) for part in IDL_HEADING.split(text) if part.strip()
        )
        return {name: fields for types in parts for name, fields in types.items()}
    return _parse_msg(text, topic.type_name)


def _simplified_idl(text: str) -> str:
    """IDL with the same CDR layout, but without the enums and arrays of arrays that rosbags cannot take."""
    text = IDL_COMMENT_OR_TEXT.sub(lambda match: '""' if match[1] else " ", text)
    if "@bit_bound" not in text:  # Writers differ on the size of such an enum.
        text = re.sub(r"\benum\s+(\w+)\s*\{[^{}]*\}", r"struct \1 { uint32 value; }", text)
    text = re.sub(
        r"(?:\[[^][]*\]\s*){2,}",
        lambda sizes: "[(" + ") * (".join(re.findall(r"\[(.*?)\]", sizes[0])) + ")]",
        text,
    )
    items = set(
        re.findall(r"\b(\w+)\s+\w+\s*\[", text) + re.findall(r"\bsequence\s*<[\w\s:]*?\b(\w+)\s*[,>]", text)
    )
    return re.sub(
        r"\btypedef\s+([\w:<>, ]{1,200}?)\s(\w+)\s*(\[[^][]*\])\s*;",
        lambda alias: (
            f"struct {alias[2]} {{ {alias[1]} items{alias[3]}; }};" if alias[2] in items else alias[0]
        ),
        text,
    )


@lru_cache(maxsize=64)  # Parsing takes longer than reading a small bag.
def _parse_msg(text: str, name: str) -> Typesdict:
    """rosbags' parser takes `wstring` for the name of a message, which is corrected here."""

    def fixed(node: Any) -> Any:
        if node[0] in (Nodetype.ARRAY, Nodetype.SEQUENCE):
            return node[0], (fixed(node[1][0]), node[1][1])
        return (Nodetype.BASE, ("wstring", 0)) if str(node[1]).endswith("/wstring") else node

    types = get_types_from_msg(re.sub(r"\bwstring<=\d+", "wstring", text), name)
    return {key: ([], [(field, fixed(node)) for field, node in fields]) for key, (_, fields) in types.items()}


def _item(node: FieldDesc) -> BaseDesc | NameDesc:
    """A field's type, or its items' if it is an array."""
    return node if node[0] == Nodetype.BASE or node[0] == Nodetype.NAME else node[1][0]


def _parse_file(file: Path, name: str) -> Typesdict:
    try:
        return _parse_msg(file.read_text("utf-8-sig", "replace"), name)
    except (*PARSE_ERRORS, OSError) as error:
        raise InputError(f"{file} cannot be read as a message definition") from error


def _declared_package(file: Path) -> str | None:
    """The name in the nearest `package.xml`, which a package's folder need not have."""
    for folder in file.parents[:3]:
        if (folder / "package.xml").is_file():
            name = re.search(rb"<name>\s*(\w+)", (folder / "package.xml").read_bytes())
            return name[1].decode() if name else None
    return None
