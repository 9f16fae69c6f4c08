"""The one interface to recordings of every format."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from quat_gpu_node.batch import Array, Samples, Source
from quat_gpu_node.errors import InputError
from quat_gpu_node.messages.definition import Definition
from quat_gpu_node.readers.serialized import Messages
from quat_gpu_node.settings import Settings

if TYPE_CHECKING:
    from mcap.records import Attachment, Metadata

FORMAT_VERSION = 1
"""The format version of the tables, bags, data sets and summaries that we write."""
MAX_DAMAGE_SENTENCES = 50
"""The most losses listed for one recording. One more line says that there are others."""
Extras = Callable[[Source], Mapping[str, str]]
"""For a kind of message, the further columns of `Samples.extras`: each one's name and dotted path."""


class UndecodableError(InputError):
    """A topic may hold an orientation, but its messages cannot be decoded."""


@dataclass(frozen=True, slots=True)
class RecordedTopic:
    """A recorded topic. The fields from `encoding` on are for serialized ROS messages only."""

    name: str
    type_name: str
    """A ROS type is in ROS 2's form, `sensor_msgs/msg/Imu`."""
    count: int | None = None
    """The number of messages or rows. None if only reading the whole file would tell."""
    standalone: bool = False
    """It is a table's topic: giving the file counts as naming it, and it has a clock of its own."""
    on_request: bool = False
    """`convert` reads it only if it is named, whatever its type."""
    encoding: str = ""
    """`cdr`, `ros1`, or whatever else the bag says."""
    schema: str = ""
    """The message definition as recorded, if any."""
    schema_encoding: str = ""
    qos: str = ""
    """rosbag2's `offered_qos_profiles` YAML, if any."""
    latched: bool = False
    """Whether a ROS 1 bag marks any of its publishers as latching."""
    type_hash: str = ""
    """rosbag2's `type_description_hash`, if any."""
    distribution: str = ""
    """The ROS 2 release that recorded it, such as `humble`, if the bag says."""


class Span(NamedTuple):
    """The first and last log time to read, both included."""

    start_ns: int = -(2**63)
    end_ns: int = 2**63 - 1

    def holds(self, log_time_ns: Array) -> Array:
        """True for each time that lies in the span."""
        return (log_time_ns >= self.start_ns) & (log_time_ns <= self.end_ns)

    def clip(self, samples: Samples) -> Samples:
        """The rows that were logged in the span."""
        return samples if self == ALL_TIME else samples.take(self.holds(samples.log_time_ns))


ALL_TIME = Span()


@dataclass(slots=True)
class Block:
    """A stretch of one recording, of bounded size. It stays valid for as long as it is referenced."""

    reader: Reader
    samples: dict[str, Samples]
    messages: Mapping[str, Messages] = field(default_factory=dict)
    """The serialized messages of the `passthrough` topics."""


@dataclass(frozen=True, eq=False)
class ReadOptions:
    """What the user says about how to read the files. Each format takes what applies to it."""

    settings: Settings = field(default_factory=Settings)
    """With topic names as the user spelt them."""
    msg_paths: Sequence[Path] = ()
    """`.msg` files, packages or workspaces that define the types which a bag does not."""
    columns: str | Sequence[str | int] | None = None
    quat_from_matrix: Callable[[Array], Array] | None = None
    """Turns (N, 3, 3) rotations into (N, 4) as x, y, z, w, with NaN for invalid ones."""
    quat_from_angles: Callable[[Array, str], Array] | None = None
    """The same from (N, 3) radians about X, Y and Z, and the name of their Euler sequence."""


class Reader(AbstractContextManager["Reader"]):
    """One recording, in one file or many. It is a context manager, and serves one `read` at a time.

    A format is opened with a path and `ReadOptions`. It then sets `topics` and `start_ns`,
    or raises `InputError`.
    """

    takes_columns = False
    """Whether `ReadOptions.columns` means anything to this format."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.topics: Mapping[str, RecordedTopic] = {}
        self.start_ns: int | None = None
        """The log time that `--start` counts from. None if there is no message, or a table has no times."""
        self.end_ns: int | None = None
        """The log time of a bag's last message, on any topic."""
        self.notes: list[str] = []
        """A sentence for each thing that the user should know."""
        self.damage: list[str] = []
        """A sentence for each loss found so far, however often it is read. Complete once `read` has ended."""
        self.clipped: dict[str, int] = {}
        """How many samples of the `gyro` or `accel` the logger marked as clipped."""
        self.dropouts: list[tuple[int, float]] = []
        """Where its logger says that it lost data: the log time, and the seconds."""
        self.progress = 0.0
        """How far the latest `read` has come, from 0 to 1."""

    @property
    def has_times(self) -> bool:
        """False if there are rows, but their stamps and log times are all given as 0 for lack of any."""
        return self.start_ns is not None or all(t.encoding or t.count == 0 for t in self.topics.values())

    def report(self, loss: str) -> None:
        """Add a sentence to `damage`, unless it is there already."""
        if len(self.damage) >= MAX_DAMAGE_SENTENCES:
            loss = "there is more damage than is listed here"
        if loss not in self.damage:
            self.damage.append(loss)

    @abstractmethod
    def describe(self, topic: str, field: str) -> Source:
        """What one of `topics` holds at `field`, or an `InputError` that says why it cannot be read."""

    @abstractmethod
    def read(
        self,
        sources: Mapping[str, Source],
        span: Span = ALL_TIME,
        passthrough: Collection[str] = (),
        extras: Extras | None = None,
    ) -> Iterator[Block]:
        """In recorded order, the samples of `sources` and the messages of `passthrough`.

        Topics that this recording lacks are ignored, and so are `extras` that its format cannot have.
        It may be called again.
        """

    def definition(self, topic: str) -> Definition:
        """The message definition of a topic that has an `encoding`."""
        raise UndecodableError(f"{self.path} holds no ROS messages")

    def attachments(self) -> Iterator[Attachment | Metadata]:
        """What the recording holds beside its messages."""
        return iter(())

    def __exit__(self, *_: object) -> None:
        """Release the files, and remove any scratch copies. Most formats hold nothing open."""
