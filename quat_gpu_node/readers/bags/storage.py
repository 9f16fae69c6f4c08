"""What the readers of single files have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

from quat_gpu_node.columns import Serialized
from quat_gpu_node.readers.source import Topic

if TYPE_CHECKING:
    from mcap.records import Attachment, Metadata

MAX_BYTES = 512 << 20
"""The limit on one message, and on one chunk once decompressed."""
OVER_LIMIT = f"is larger than the limit of {MAX_BYTES >> 20} MiB"
BLOCK_BYTES = 10 << 20

Block: TypeAlias = dict[str, Serialized]
Report: TypeAlias = Callable[[str], None]
"""Takes a sentence that states a loss."""


class DamageError(Exception):
    """Some bytes are not what their format says. The text, if any, completes "the chunk ..."."""


class Selection(NamedTuple):
    """The messages to read."""

    topics: Mapping[int, str]
    """The topic of each wanted channel."""
    start_ns: int
    end_ns: int
    sent: bool = False
    """Whether publish times and sequence numbers are wanted too."""


ALL_TIME = (-(2**63), 2**63 - 1)


class Storage(Protocol):
    """One file of a bag. It is open only while it is being read."""

    channels: dict[int, Topic]
    start_ns: int | None
    end_ns: int | None
    """The last log time. None if there is no message, or if damage hides it."""

    def read(self, selection: Selection) -> Iterator[tuple[Block, float]]:
        """Blocks in file order, each with the fraction of the file that is done."""

    def enclosures(self) -> Iterator[Attachment | Metadata]:
        """What the file holds beside its messages."""
        return iter(())


def ros2_type_name(name: str) -> str:
    """`sensor_msgs/Imu` as `sensor_msgs/msg/Imu`."""
    if name == "tf/tfMessage":  # The same message, which often shares `/tf` with its successor.
        return "tf2_msgs/msg/TFMessage"
    return name.replace("/", "/msg/") if name.count("/") == 1 else name
