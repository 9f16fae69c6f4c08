"""Small ULog files, written from the format's specification."""

import struct

import numpy as np
from scipy.spatial.transform import Rotation

START_US = 5_000_000
ATTITUDE = (
    "uint64_t timestamp;uint64_t timestamp_sample;float[4] q;uint8_t quat_reset_counter;uint8_t[7] _padding0;"
)
SETPOINT = "uint64_t timestamp;float[4] q_d;bool q_d_valid;"
SYNC = b"\x08\0S\x2f\x73\x13\x20\x25\x0c\xbb\x12"


def record(kind, payload):
    return struct.pack("<HB", len(payload), ord(kind)) + payload


def wxyz(degrees):
    return np.roll(Rotation.from_euler("xyz", degrees, degrees=True).as_quat(), 1)


def attitude(time_us, degrees):
    """It was sampled 100 µs before it was published."""
    return struct.pack("<QQ4fB", time_us, time_us - 100, *wxyz(degrees), 0)


def setpoint(time_us, degrees, valid=True):
    return struct.pack("<Q4f?", time_us, *wxyz(degrees), valid)


def ulog(formats, messages):
    """`formats` has each name's fields. A message is (name, instance, bytes), or a whole record."""
    parts = [b"ULog\x01\x12\x35\x01" + struct.pack("<Q", START_US), record("B", bytes(40))]
    parts += [record("F", f"{name}:{fields}".encode()) for name, fields in formats.items()]
    ids = {}
    for message in messages:
        if isinstance(message, bytes):
            parts.append(message)
            continue
        name, instance, data = message
        if (name, instance) not in ids:
            ids[name, instance] = len(ids)
            parts.append(record("A", struct.pack("<BH", instance, len(ids) - 1) + name.encode()))
        parts.append(record("D", struct.pack("<H", ids[name, instance]) + data))
    return b"".join(parts)
