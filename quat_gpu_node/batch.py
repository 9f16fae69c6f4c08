"""The batch types that carry data between stages, and the flags."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, IntFlag, auto
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from quat_gpu_node.angles import DEFAULT_CONVENTION, AngleConvention

if TYPE_CHECKING:
    from quat_gpu_node.records import RecordType

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"
Rows: TypeAlias = "Array | slice"
ALL_ROWS = slice(None)

NS_PER_SECOND = 1_000_000_000


class Flag(IntFlag):
    """What is special about a sample."""

    GIMBAL_LOCK = 1
    NEAR_LOCK = 2
    NOT_UNIT = 4
    INVALID = 8
    NO_ORIENTATION = 16
    TILTED = 32
    THROUGH_LOCK = 64


UNUSABLE = int(Flag.INVALID | Flag.NO_ORIENTATION)
LOCKED = int(Flag.GIMBAL_LOCK | Flag.THROUGH_LOCK)
NEAR_OR_LOCKED = int(Flag.NEAR_LOCK | Flag.THROUGH_LOCK)
"""The flags that make the outputs `gimbal_lock` and `near_lock` true, and that make their episodes."""
_UNUSABLE_BYTES = bytes(flags for flags in range(256) if flags & UNUSABLE)
_LOCK_BIT_OF_BYTE = bytes(flags & Flag.GIMBAL_LOCK.value for flags in range(256))


class Want:
    """Bits that choose which results are computed. Flags are, unless `NO_FLAGS` is set.

    Plain ints, because combining enum members is too slow for a batch of one.
    """

    FLAGS = 0
    QUAT = 1
    MATRIX = 2
    RPY = 4
    ALL = 7
    TILT = 8
    """Not for a device: the pipeline adds `tilt` to `Samples.extras`."""
    NO_FLAGS = 16
    """The caller wants another result and does not read the flags, so a device may leave them out."""
    VECTORS = 32
    """Not for a device: the pipeline rotates an IMU's `gyro`, `accel` and `mag` into the output frame."""
    POSE = 64
    """Not for a device: likewise for `position`, `linear_velocity` and `angular_velocity`."""


class Kind(Enum):
    """What a message type or a table means by its quaternion."""

    IMU = auto()
    POSE = auto()
    ODOMETRY = auto()
    QUATERNION = auto()
    TRANSFORM = auto()
    PX4_ATTITUDE = auto()
    PX4_ODOMETRY = auto()
    OTHER = auto()


@dataclass(frozen=True, slots=True)
class Source:
    """What is known of an input before any of its data."""

    type_name: str
    kind: Kind
    field: str
    """The dotted path of the quaternion."""
    many: bool = False
    """The quaternion is inside a sequence or array, so a message may give several rows."""
    by_default: bool = True
    """It is taken without being named in `topics`."""
    order: str = "xyzw"
    """The order of `Samples.quat`, unless the user says otherwise. Empty where only the user can say."""
    convention: str = "enu_flu"
    is_old_px4: bool = False
    """It is odometry with the fields of PX4 1.13 and earlier."""
    is_message: bool = True
    """False in a table or a flight log, which have no publisher to set a frame name or covariances."""
    has_own_clock: bool = False
    """Its stamps count from its own start, as from boot. They may start at 0, and give no latency."""
    is_telemetry: bool = False
    """It came over a link that normally drops some samples."""
    pauses_ns: tuple[tuple[int, int], ...] = ()
    """The spans of stamps in which its logger may rightly stop, as while a vehicle is disarmed."""

    @property
    def stream_per_frame_pair(self) -> bool:
        """Whether rows of different frames are different bodies, as on `/tf`."""
        return self.kind is Kind.TRANSFORM and self.many

    @property
    def is_list(self) -> bool:
        """Whether each message is a sequence of its own, as a path or a pose array is."""
        return self.many and self.kind is not Kind.TRANSFORM

    @property
    def is_path(self) -> bool:
        """Whether the poses of a message follow one another, unlike those of an array or of markers."""
        return self.type_name == "nav_msgs/msg/Path"


class Frames(NamedTuple):
    """A row's frame names; empty where the message has none."""

    frame_id: str = ""
    child_frame_id: str = ""

    @property
    def label(self) -> str:
        """How messages name a pair. The monitor finds a pair's values and findings by it."""
        return f"{self.frame_id} → {self.child_frame_id}"


@dataclass(slots=True)
class Serialized:
    """Messages of one topic, in recorded order: message i is `data[starts[i] : starts[i] + sizes[i]]`."""

    data: Array
    """uint8. It may hold other bytes between the messages."""
    starts: Array
    sizes: Array
    log_time_ns: Array

    def __len__(self) -> int:
        return len(self.starts)


@dataclass(slots=True)
class Samples:
    """Decoded rows of one topic, in recorded order. The arrays may be read-only, strided views.

    Columns that say nothing are None, so that the usual batch costs no NumPy call for them.
    """

    quat: Array
    """(N, 4) floats as stored; `Source.order` says how to read them."""
    stamp_ns: Array
    """int64. The log time where the message has no stamp; a stamp of zero stays zero."""
    log_time_ns: Array
    """int64. When the message was received or recorded."""
    frames: tuple[Frames, ...] = (Frames(),)
    """Distinct, and never empty."""
    frame_code: Array | None = None
    """Each row's index into `frames`; None where all use the first."""
    index: Array | None = None
    """Each row's place in its message; None unless `Source.many`."""
    no_orientation: Array | None = None
    """True where an IMU says that it has no orientation; None where no row does."""
    extras: dict[str, Array] = field(default_factory=dict)
    """Further columns that the decoder was asked for, by name."""
    malformed: int = 0
    """How many messages could not be decoded and gave no row."""
    packed: tuple[RecordType, bytes] | None = field(default=None, init=False, repr=False, compare=False)
    """What `records.pack` gave, so that rows which pass unchanged from stage to stage are packed once."""

    def __len__(self) -> int:
        return len(self.stamp_ns)

    def take(self, rows: Rows) -> Samples:
        """The chosen rows."""
        return self._map(partial(_pick, rows))

    def copy(self) -> Samples:
        """The rows in arrays of their own, which keep no larger block in memory."""
        return self._map(np.ndarray.copy)

    def _map(self, change: Callable[[Array], Array]) -> Samples:
        return Samples(
            change(self.quat),
            change(self.stamp_ns),
            change(self.log_time_ns),
            self.frames,
            None if self.frame_code is None else change(self.frame_code),
            None if self.index is None else change(self.index),
            None if self.no_orientation is None else change(self.no_orientation),
            {name: change(column) for name, column in self.extras.items()},
        )

    @property
    def time_ns(self) -> Array:
        """The stamp, or the log time where a driver left the stamp at zero."""
        return np.where(self.stamp_ns, self.stamp_ns, self.log_time_ns)

    @staticmethod
    def join(parts: Sequence[Samples]) -> Samples:
        """One topic's parts, end to end, with the extras that all of them have."""
        if len(parts) == 1:
            return parts[0]
        frames = tuple(dict.fromkeys(pair for part in parts for pair in part.frames))
        code_of = {pair: code for code, pair in enumerate(frames)}
        shared = [name for name in parts[0].extras if all(name in part.extras for part in parts)]

        def filled(column: Callable[[Samples], Array | None], dtype: type) -> Array | None:
            found = [(column(part), len(part)) for part in parts]
            if all(values is None for values, _ in found):
                return None
            return np.concatenate([np.zeros(n, dtype) if values is None else values for values, n in found])

        def codes(part: Samples) -> Array:
            table = np.array([code_of[pair] for pair in part.frames], np.int32)
            return table[:1].repeat(len(part)) if part.frame_code is None else table[part.frame_code]

        return Samples(
            np.concatenate([part.quat for part in parts]),
            np.concatenate([part.stamp_ns for part in parts]),
            np.concatenate([part.log_time_ns for part in parts]),
            frames,
            filled(codes, np.int32) if len(frames) > 1 else None,
            filled(lambda part: part.index, np.int32),
            filled(lambda part: part.no_orientation, bool),
            {name: np.concatenate([part.extras[name] for part in parts]) for name in shared},
            sum(part.malformed for part in parts),
        )

    def frames_of(self, row: int) -> Frames:
        return self.frames[0 if self.frame_code is None else int(self.frame_code[row])]

    def rows_by_frames(self) -> list[tuple[Frames, Rows]]:
        """Which rows carry each of the frame names, in recorded order."""
        if self.frame_code is None:
            return [(self.frames[0], ALL_ROWS)]
        return [(self.frames[code], rows) for code, rows in rows_by_code(self.frame_code)]

    def of_frames(self, frames: Frames, rows: Rows) -> Samples:
        """One of the groups that `rows_by_frames` gives, knowing only its own frame names."""
        own = self if rows is ALL_ROWS else self.take(rows)
        return replace(own, frames=(frames,), frame_code=None)


NOT_WANTED: Array = np.empty(0, np.float32)


@dataclass(slots=True)
class Result:
    """What the shaders give for N rows. A result that was not wanted is `NOT_WANTED`."""

    quat: Array
    """(N, 4) float32 unit quaternions, (x, y, z, w)."""
    matrix: Array
    """(N, 3, 3) float32, row-major, acting on column vectors."""
    rpy: Array
    """(N, 3) float32 radians: the angles about X, Y and Z or, if an axis is repeated, in their order."""
    flags: Array
    """(N,) uint8 `Flag` bits."""

    def take(self, rows: Rows) -> Result:
        """The chosen rows."""
        return self._map(partial(_pick, rows))

    def copy(self) -> Result:
        return self._map(np.ndarray.copy)

    def _map(self, change: Callable[[Array], Array]) -> Result:
        quat, matrix, rpy = [c if c is NOT_WANTED else change(c) for c in (self.quat, self.matrix, self.rpy)]
        return Result(quat, matrix, rpy, change(self.flags))


@dataclass(slots=True)
class Batch:
    """Rows of one topic after the pipeline, in recorded order."""

    topic: str
    samples: Samples
    result: Result
    """With `unwrap`, its angles are float64."""
    corrected: bool = False
    """These rows are for the `corrected` output alone: `samples.extras` is the rest of each message."""
    convention: AngleConvention = DEFAULT_CONVENTION
    """What the results mean."""
    lock_marks: bytes = field(init=False)
    """A byte for each usable row: 1 in gimbal lock, else 0. Bytes are quicker than NumPy for one row."""

    def __post_init__(self) -> None:
        self.lock_marks = self.result.flags.tobytes().translate(_LOCK_BIT_OF_BYTE, _UNUSABLE_BYTES)

    def __len__(self) -> int:
        return len(self.result.flags)

    def usable_rows(self) -> Rows:
        """Which rows have a valid orientation."""
        if len(self.lock_marks) == len(self.result.flags):
            return ALL_ROWS
        return np.flatnonzero(self.result.flags & UNUSABLE == 0)

    def take(self, rows: Rows) -> Batch:
        """The chosen rows."""
        if rows is ALL_ROWS:
            return self
        return self._with(self.samples.take(rows), rows)

    def copy(self) -> Batch:
        """One that shares no array with this."""
        return Batch(self.topic, self.samples.copy(), self.result.copy(), self.corrected, self.convention)

    def streams(self, source: Source) -> list[tuple[Frames | None, Batch]]:
        """The rows of each frame pair where those are different bodies; else all, under None."""
        if not source.stream_per_frame_pair:
            return [(None, self)]
        return [
            (pair, self._with(self.samples.of_frames(pair, rows), rows))
            for pair, rows in self.samples.rows_by_frames()
        ]

    def _with(self, samples: Samples, rows: Rows) -> Batch:
        return Batch(self.topic, samples, self.result.take(rows), self.corrected, self.convention)


def rows_by_code(codes: Array) -> list[tuple[int, Array]]:
    """Each value that occurs in (N,) integers, with its rows in order."""
    # A stable sort of 16-bit numbers is a radix sort.
    is_narrow = len(codes) > 1000 and codes.min() >= 0 and codes.max() < 2**16
    order = np.argsort(codes.astype(np.uint16) if is_narrow else codes, kind="stable")
    ordered = codes[order]
    edges = [0, *(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1).tolist(), len(codes)]
    return [(int(ordered[start]), order[start:end]) for start, end in pairwise(edges) if start < end]


def _pick(rows: Rows, column: Array) -> Array:
    """`column[rows]`. NumPy's `take` is several times quicker, but would first copy a strided column."""
    if isinstance(rows, np.ndarray) and rows.dtype.kind == "i" and column.flags.c_contiguous:
        return column.take(rows, axis=0)
    return column[rows]
