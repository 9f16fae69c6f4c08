"""Message definitions from a rosbags type store."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from rosbags.interfaces import Nodetype, Typestore

from quat_gpu_node.errors import InputError
from quat_gpu_node.messages.definition import Definition, Field, resolve

_NUMPY_NAMES = {"byte": "uint8", "char": "uint8"}
# rosbags gives some empty types this field, although ROS 1 does not serialize it.
_PLACEHOLDER = "structure_needs_at_least_one_member"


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
            item = node if node[0] == Nodetype.BASE or node[0] == Nodetype.NAME else node[1][0]
            kind = nested(item[1]) if item[0] == Nodetype.NAME else _NUMPY_NAMES.get(item[1][0], item[1][0])
            yield Field(field_name, kind, length, node[0] == Nodetype.SEQUENCE)

    return resolve(type_name, read_fields)
