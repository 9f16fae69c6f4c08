"""How the bag readers state a loss, and the size past which they give up."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

MAX_BYTES = 512 << 20
"""The limit on one message, and on one chunk once decompressed."""
OVER_LIMIT = f"is larger than the limit of {MAX_BYTES >> 20} MiB"
FILLERS = b"\0\xff"
"""What a disk block that was lost or never written reads as."""

Report: TypeAlias = Callable[[str], None]
"""Takes a sentence that states a loss."""


class DamageError(Exception):
    """Some bytes are not what their format says. The text, if any, completes "the chunk ..."."""


def is_torn(edge: bytes | memoryview) -> bool:
    """Whether the two bytes around a record's end are filler, which may then have begun inside it."""
    return len(edge) == 2 and edge[0] == edge[1] and edge[0] in FILLERS
