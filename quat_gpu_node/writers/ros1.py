"""ROS 1 messages as their ROS 2 counterparts, through rosbags."""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import partial

import numpy as np
from rosbags.convert.converter import is_same_wireformat, migrate_bytes
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore

from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.bags.definitions import compact
from quat_gpu_node.readers.serialized import Messages


class Ros1Converter:
    """Converts ROS 1 messages to CDR. Standard types get their ROS 2 layout; others keep their fields."""

    def __init__(self, name: str, schema: str) -> None:
        old, new = get_typestore(Stores.EMPTY), get_typestore(Stores.ROS2_JAZZY)
        try:
            types = get_types_from_msg(compact(schema), name)
            old.register(types)
            new.register({key: fields for key, fields in types.items() if key not in new.fielddefs})
            same_layout = is_same_wireformat(old, new, name, name)
            self.schema, _ = new.generate_msgdef(name, ros_version=2)
        except (TypesysError, KeyError, RecursionError) as error:
            raise InputError(f"its definition of {name} cannot be read") from error
        self._to_cdr: Callable[[memoryview], memoryview] = (
            partial(new.ros1_to_cdr, typename=name)
            if same_layout
            else partial(migrate_bytes, old, new, name, name, {}, src_is2=False, dst_is2=True)
        )

    def convert(self, messages: Messages) -> Messages:
        """The messages in CDR. A malformed one is left out."""
        converted, kept = [], []
        for row, message in enumerate(messages.payloads()):
            try:
                converted.append(self._to_cdr(message))
                kept.append(row)
            except (SerdeError, ValueError, struct.error):
                continue
        return messages.take(np.array(kept, int)).with_payloads(converted)
