"""Statuses as a `diagnostic_msgs/DiagnosticArray`, and back."""

from __future__ import annotations

import socket
import struct
from collections.abc import Iterable
from functools import lru_cache

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.serialization import deserialize_message

from quat_gpu_node.batch import NS_PER_SECOND
from quat_gpu_node.finding import Finding, Level
from quat_gpu_node.health.status import Status
from quat_gpu_node.messages.encoder import LITTLE_ENDIAN_CDR

TOPIC = "/diagnostics"
_DEVICE_STATUS = ": device"
_FINDING = "finding."
_SWITCHES = {"true": True, "false": False}
_LENGTH = struct.Struct("<I").pack


def encode(node_name: str, statuses: list[Status], stamp_ns: int) -> bytes:
    """The serialized message. rclpy's own objects would cost more than making the statuses does."""
    sec, nanosec = divmod(stamp_ns, NS_PER_SECOND)
    message = bytearray(
        LITTLE_ENDIAN_CDR + struct.pack("<II", sec, nanosec) + _padded("") + _LENGTH(len(statuses))
    )
    name, host = node_name[1:] if node_name.count("/") == 1 else node_name, socket.gethostname()
    for status in statuses:
        found = {_FINDING + item.code: f"{item.level.name}: {item.message}" for item in status.findings}
        values = status.values | found
        # The level is one byte, so it follows the last text of the status before without padding.
        message.append(status.level)
        message += bytes(-len(message) % 4)
        message += (
            _padded(f"{name}: {status.name}") + _padded(status.message) + _padded(host) + _LENGTH(len(values))
        )
        if values:
            message += b"".join(map(_key_value, values, values.values()))
            del message[len(message) - -len(_text(_as_text(next(reversed(values.values()))))) % 4 :]
    return bytes(message)


def decode(message: bytes) -> tuple[str, list[Status]]:
    """The sender's full name and its statuses if, whatever it is called, it is one of our nodes."""
    # Most of a robot's diagnostics are others', and are not worth decoding.
    statuses = (
        deserialize_message(message, DiagnosticArray).status if _DEVICE_STATUS.encode() in message else []
    )
    for first in statuses[:1]:
        if first.name.endswith(_DEVICE_STATUS) and any(item.key == "inputs" for item in first.values):
            return "/" + str(first.name).removesuffix(_DEVICE_STATUS).lstrip("/"), list(_statuses(statuses))
    return "", []


def _statuses(statuses: Iterable[DiagnosticStatus]) -> Iterable[Status]:
    for status in statuses:
        findings, values = [], {}
        for item in status.values:
            level, _, message = item.value.partition(": ")
            if item.key.startswith(_FINDING) and level in Level.__members__:
                findings.append(Finding(Level[level], item.key.removeprefix(_FINDING), message))
            else:
                values[item.key] = _SWITCHES.get(item.value, item.value)
        yield Status(status.name.partition(": ")[2], findings, values)


@lru_cache(maxsize=4096, typed=True)
def _key_value(key: str, value: object) -> bytes:
    """A serialized `KeyValue`. It is cached, as most are the same in every report."""
    return _padded(key) + _padded(_as_text(value))


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _text(text: str) -> bytes:
    # A frame's name may hold a NUL, which would end the string early.
    encoded = text.replace("\0", "\\0").encode(errors="replace")
    return _LENGTH(len(encoded) + 1) + encoded + b"\0"


def _padded(text: str) -> bytes:
    encoded = _text(text)
    return encoded + bytes(-len(encoded) % 4)
