"""Running `quat-gpu` and `qg.read`, and reading their results without our own code."""

import csv
import io
import os
import subprocess
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

import quat_gpu_node as qg
from quat_gpu_node.offline import DamageWarning

COMMAND = [sys.executable, "-m", "quat_gpu_node"]
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(qg.__file__).parents[1])}
TEXT_COLUMNS = ("topic", "frame_id", "child_frame_id", "output_convention")


class Outcome(NamedTuple):
    """How a conversion ended. `said` is standard error, or the warnings and the exception."""

    status: int
    columns: dict
    said: str

    def stack(self, *names):
        return np.column_stack([self.columns[name] for name in names])

    @property
    def degrees(self):
        return self.stack("roll_deg", "pitch_deg", "yaw_deg")

    @property
    def quats(self):
        return self.stack("qx", "qy", "qz", "qw")


def run_process(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], env=ENVIRONMENT, text=True, timeout=120, **options
    )


def parse_csv(text):
    header, *rows = list(csv.reader(io.StringIO(text))) or [[]]

    def column(name, cells):
        if name in TEXT_COLUMNS:
            return cells
        if name == "gimbal_lock":
            return [{"true": True, "false": False}[cell] for cell in cells]
        return list(map(int if name in ("index", "flags") or name.endswith("_ns") else float, cells))

    return {name: column(name, [row[i] for row in rows]) for i, name in enumerate(header)}


def as_options(keywords):
    options = []
    for name, value in keywords.items():
        option = "--" + name.replace("_", "-")
        if name in ("topics", "tf_pairs"):
            options += [f"{option[:-1]}={item}" for item in value]
        elif isinstance(value, bool):
            options.append(option if value else f"--no-{option[2:]}")
        else:
            options += [option, *(value if isinstance(value, tuple) else [value])]
    return options


def by_python(*inputs, **keywords):
    """`qg.read`, with the status that the command would give."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            columns, error = qg.read(inputs, **keywords).to_pydict(), ""
        except qg.QuatGpuError as raised:
            columns, error = {}, str(raised)
    status = 2 if error else 3 if any(warning.category is DamageWarning for warning in caught) else 0
    return Outcome(
        status, columns, "".join(f"{line}\n" for line in [*(w.message for w in caught), error] if line)
    )


def deserialized(path):
    """Each topic's (log time, message) pairs, by rosbags."""
    topics = {}
    with AnyReader([Path(path)], default_typestore=get_typestore(Stores.LATEST)) as reader:
        for connection, time, data in reader.messages():
            topics.setdefault(connection.topic, []).append(
                (time, reader.deserialize(data, connection.msgtype))
            )
    return topics


def xyzw(quaternion):
    return quaternion.x, quaternion.y, quaternion.z, quaternion.w
