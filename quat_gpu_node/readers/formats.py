"""The formats that can be read, and the function that opens a path.

A new format is a subclass of `Reader` in a module of its own, and one row of `FORMATS`.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.bags.files import is_bag
from quat_gpu_node.readers.source import Reader, ReadOptions


class Format(NamedTuple):
    """How to recognise a format, and what reads it."""

    reader: str
    """`module:class`, within this package. It is imported only when needed, to keep start-up short."""
    holds: Callable[[Path], bool]
    """Whether a path is of this format."""
    suffix: str = ""
    """The suffix by which a search of a folder finds recordings of this format."""
    library: str = ""
    """An optional library that the reader imports."""
    install: str = ""
    """What to tell the user to `pip install` if that library is missing."""


def _starts_with(pattern: bytes) -> Callable[[Path], bool]:
    def holds(path: Path) -> bool:
        try:
            if not path.is_file():
                return False
            with path.open("rb") as file:
                return bool(re.match(pattern, file.read(64), re.DOTALL))
        except OSError:  # The table reader then names the cause.
            return False

    return holds


_PYMAVLINK = "pymavlink", "pymavlink, which is the extra quat_gpu_node[ardupilot]"
FORMATS = (
    Format("bags.reader:BagReader", is_bag),
    # pip leaves pyulog out on Humble, whose NumPy it would replace.
    Format("ulog:ULogReader", _starts_with(b"ULog"), ".ulg", "pyulog", "--no-deps pyulog"),
    Format("ardupilot.dataflash:DataFlashReader", _starts_with(rb"\xa3\x95\x80"), ".bin", *_PYMAVLINK),
    Format(
        "ardupilot.telemetry:TelemetryReader",
        _starts_with(rb"\0[\0-\x0f].{6}[\xfd\xfe]"),
        ".tlog",
        *_PYMAVLINK,
    ),
    Format("parquet:ParquetReader", _starts_with(b"PAR1")),
    Format("tables.reader:TableReader", lambda _: True),
)
"""A path is read by the first of these formats that recognises it."""


def open_reader(path: Path, options: ReadOptions) -> Reader:
    """Open a recording of any format."""
    format_ = next(format_ for format_ in FORMATS if format_.holds(path))
    if format_.library and not find_spec(format_.library):
        raise InputError(f"reading {path} needs {format_.library}: run pip install {format_.install}")
    reader: Callable[[Path, ReadOptions], Reader] = resolve_name(f"{__package__}.{format_.reader}")
    return reader(path, options)


def is_flight_log(path: Path) -> bool:
    """Whether a file that was found in a folder is a recording of its own, other than a bag."""
    named = (each for each in FORMATS if each.suffix and path.name.lower().endswith(each.suffix))
    # Many other files end in .bin, such as a data set's point clouds.
    return any(each.suffix != ".bin" or each.holds(path) for each in named)
