"""What every bag reader does."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from quat_gpu_node.columns import Serialized
from quat_gpu_node.messages.definition import Definition

if TYPE_CHECKING:
    from mcap.records import Attachment, Metadata


@dataclass(frozen=True, slots=True)
class Topic:
    """A recorded topic, with what it takes to decode it or to copy it into another bag."""

    name: str
    type_name: str
    """In ROS 2's form, `sensor_msgs/msg/Imu`."""
    encoding: str
    """`cdr`, `ros1`, or whatever else the file says."""
    count: int | None
    """None where only reading it all would tell."""
    schema: str = ""
    """The message definition as recorded, if any."""
    schema_encoding: str = ""
    qos: str = ""
    """rosbag2's `offered_qos_profiles` YAML, if any."""
    latched: bool = False
    """Whether a ROS 1 bag says so of any of its publishers."""
    distribution: str = ""
    """The ROS 2 release that recorded it, such as `humble`, if the bag says."""

    @property
    def definition_key(self) -> tuple[str, ...]:
        """Topics that agree in this have the same definition."""
        return self.type_name, self.encoding, self.schema, self.distribution


class Recording(Protocol):
    """A bag of any format, in one file or many. It is also a context manager."""

    topics: Mapping[str, Topic]
    start_ns: int | None
    """The first log time; None if there is no message."""
    damage: list[str]
    """A sentence for each loss found so far. It is complete once `read` has ended."""
    progress: float
    """How far the latest `read` has come, from 0 to 1."""

    def definition(self, topic: str) -> Definition:
        """The topic's message definition. Raises `InputError`, saying how to supply a missing one."""

    def read(
        self,
        topics: Collection[str],
        start_ns: int | None = None,
        end_ns: int | None = None,
        *,
        sent: bool = False,
    ) -> Iterator[dict[str, Serialized]]:
        """Blocks of bounded size, in file order, of the messages logged in [start_ns, end_ns].

        It may be called again. A block stays valid for as long as it is referenced.
        With `sent`, the messages are `Sent` where the format records that.
        """

    def enclosures(self) -> Iterator[Attachment | Metadata]:
        """What the bag holds beside its messages."""

    def close(self) -> None:
        """Release the files, and remove any scratch copies."""

    def __enter__(self) -> Recording: ...

    def __exit__(self, *_: object) -> None: ...
