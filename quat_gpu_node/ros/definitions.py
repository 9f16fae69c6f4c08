"""Message definitions from the classes of an installed ROS."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rosidl_parser import definition as idl

from quat_gpu_node.errors import InputError
from quat_gpu_node.messages.definition import Definition, Field, resolve

_TYPE_NAME = re.compile(r"([a-z][a-z0-9_]*)/(?:msg/)?([A-Z][A-Za-z0-9]*)")
_NUMPY_NAMES = {
    "boolean": "bool",
    "octet": "uint8",
    "char": "uint8",
    "float": "float32",
    "double": "float64",
}


@lru_cache(maxsize=256)
def load(type_name: str) -> tuple[type, Definition]:
    """The class and definition of `sensor_msgs/msg/Imu`. Raises `InputError` if it is not installed."""
    message_class = _import_class(type_name)
    return message_class, definition_of(message_class)


def definition_of(message_class: type) -> Definition:
    """The fields of an rclpy message class, with all that it nests."""
    package, namespace = message_class.__module__.split(".")[:2]
    type_name = f"{package}/{namespace}/{message_class.__name__}"

    def read_fields(name: str, nested: Callable[[str], Definition]) -> Iterator[Field]:
        owner: Any = message_class if name == type_name else _import_class(name)
        for field_name, slot in zip(owner.get_fields_and_field_types(), owner.SLOT_TYPES, strict=True):
            item = slot.value_type if isinstance(slot, idl.AbstractNestedType) else slot
            length = slot.size if isinstance(slot, idl.Array) else None
            yield Field(field_name, _type_of(item, nested), length, isinstance(slot, idl.AbstractSequence))

    return resolve(type_name, read_fields)


def _type_of(item: Any, nested: Callable[[str], Definition]) -> str | Definition:
    if isinstance(item, idl.NamespacedType):
        return nested("/".join(item.namespaced_name()))
    if isinstance(item, idl.AbstractGenericString):
        return "wstring" if isinstance(item, idl.AbstractWString) else "string"
    return str(_NUMPY_NAMES.get(item.typename, item.typename))


def _import_class(type_name: str) -> type:
    # The name comes from the network, so it may reach nothing but a package's `msg` module.
    parts = _TYPE_NAME.fullmatch(type_name)
    if not parts:
        raise InputError(f"{type_name!r} is not a message type's name, such as sensor_msgs/msg/Imu")
    package, name = parts.groups()
    # Importing `package.msg` runs `package` first, so see on disk that it is a message package.
    spec = find_spec(package)
    if not any(Path(folder, "msg").is_dir() for folder in (spec and spec.submodule_search_locations) or ()):
        raise InputError(f"{type_name} is not installed here: source the workspace that has {package}")
    try:
        message_class = getattr(import_module(f"{package}.msg"), name, None)
    except ImportError as error:
        raise InputError(f"{type_name} is installed but does not load: {error}") from error
    if not isinstance(message_class, type) or not hasattr(message_class, "SLOT_TYPES"):
        raise InputError(f"{type_name} is not installed: this {package} has no message {name}")
    return message_class
