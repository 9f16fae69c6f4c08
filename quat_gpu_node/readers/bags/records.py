"""Finding the messages in a run of records, which MCAP and ROS 1 bags are both made of.

Each record gives the start of the next, which is a loop too slow for Python. So the starts are guessed, from
an index or by a search, and all guesses are checked at once against that chain. No result rests on a guess.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from re import Pattern
from typing import NamedTuple, Protocol

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.messages.layout import windows
from quat_gpu_node.readers.bags.damage import DamageError, is_torn
from quat_gpu_node.readers.serialized import Messages

SLACK = 64
"""Spare bytes at the end of a buffer of records, so that a message's head can be read from anywhere in it."""
SEARCH_BYTES = 1 << 19
MAX_OTHER_RECORDS = 200_000
"""The most records other than messages that one chunk may have. Each costs a step in Python."""


class Record(Enum):
    """What a record is for."""

    MESSAGE = auto()
    DECLARATION = auto()
    CHUNK = auto()
    INDEX = auto()
    END = auto()
    ATTACHMENT = auto()
    """An attachment or a metadata record."""
    OTHER = auto()


@dataclass(slots=True)
class Chunk:
    """Records that are stored together; `offset` is where in the file."""

    offset: int
    stored_size: int
    size: int
    compression: str = ""
    crc: int = 0
    index_size: int = 0
    """The length of the message index that follows."""
    extra_size: int = 0
    """The size of any fields that a later version of the format puts between the records and the index."""
    cut: bool = False
    """Its end is missing, so `size` is only an upper bound and the CRC cannot be used."""

    @property
    def end(self) -> int:
        """Where the chunk's record ends in the file."""
        return self.offset + self.stored_size + self.extra_size


class Heads(NamedTuple):
    """The bytes at N offsets, each read as the head of a message record. All columns are (N,)."""

    valid: Array
    lengths: Array
    """The length of each record, with its head."""
    channels: Array
    log_time_ns: Array


class Syntax(Protocol):
    """How a format writes its records. Its methods raise `DamageError` for bytes that make no sense."""

    magic: bytes
    """What a file starts with."""
    head_size: int
    """How far into a message record its payload starts."""
    mark: tuple[int, int]
    """A message record's first byte, and the place in it of a byte that is zero."""
    chunk_start: Pattern[bytes]
    message_start: Pattern[bytes]

    def record(self, view: memoryview, at: int) -> tuple[Record, int]:
        """The kind of the record at an offset, and its end, which may lie beyond the view."""

    def heads(self, data: Array, offsets: Array) -> Heads:
        """Read the heads of message records."""

    def chunk(self, head: memoryview, offset: int) -> Chunk:
        """The chunk whose record starts with these bytes, at this offset in the file."""

    def index(self, view: memoryview) -> list[tuple[int, Array]]:
        """Each channel in a run of index records, with its messages' offsets in their chunk."""


class ChunkRecords(NamedTuple):
    """The messages and other records that `walk` found in some chunks."""

    messages: Messages
    declarations: list[bytes]
    reached: list[int]
    """For each span, where the unbroken chain of records from its start ends."""


def gather(data: Array, offsets: Array, size: int) -> Array:
    """The `size` bytes at each offset, as one item each."""
    return np.asarray(windows(data, size)[offsets])


def walk(
    syntax: Syntax, data: Array, spans: Sequence[tuple[int, int]], indexed: Array | None = None
) -> ChunkRecords:
    """Follow the records in each (start, end) of `data`, helped by the sorted offsets from an index.

    With an index, the walk goes on after a bad record from the next message that the index lists.
    """
    guesses = _search(syntax, data) if indexed is None else indexed
    heads = syntax.heads(data, guesses)
    if not heads.valid.all():
        guesses, heads = guesses[heads.valid], Heads(*(column[heads.valid] for column in heads))
    ends = guesses + heads.lengths
    run_ends = np.append(np.flatnonzero(ends[:-1] != guesses[1:]) + 1, len(guesses))
    confirmed, unsettled = _whole_spans(guesses, ends, run_ends, spans)
    unguessed: list[int] = []
    torn: list[int] = []
    declarations, reached = [], [end for _, end in spans]
    view = data.data
    for number in unsettled:
        at, end = spans[number]
        broken_at, previous, others = end, at, 0
        while at < end and others <= MAX_OTHER_RECORDS:
            first = int(guesses.searchsorted(at))
            if first < len(guesses) and guesses[first] == at and ends[first] <= end:
                run = ends[first : run_ends[run_ends.searchsorted(first, "right")]]
                count = int(run.searchsorted(end, "right"))
                confirmed[first : first + count] = True
                previous, at = int(guesses[first + count - 1]), int(run[count - 1])
                continue
            kind, after = _step(syntax, view[:end], at)
            if kind is None:
                if is_torn(view[at - 1 : at + 1]):
                    torn.append(previous)
                    broken_at = min(broken_at, previous)
                broken_at = min(broken_at, at)
                following = int(guesses.searchsorted(at, "right"))
                after = end if indexed is None or following == len(guesses) else int(guesses[following])
            elif kind is Record.MESSAGE:
                unguessed.append(at)
            elif kind is Record.DECLARATION:
                declarations.append(bytes(view[at:after]))
            others += kind is not Record.MESSAGE
            previous, at = at, after
        reached[number] = min(broken_at, at)
    if unguessed or torn or not confirmed.all():
        guesses = np.sort(np.append(guesses[confirmed], np.array(unguessed, np.int64)), kind="stable")
        guesses = guesses[~np.isin(guesses, torn)]
        heads = syntax.heads(data, guesses)
    starts, sizes = guesses + syntax.head_size, heads.lengths - syntax.head_size
    messages = Messages(data, starts, sizes, heads.log_time_ns, heads.channels)
    return ChunkRecords(messages, declarations, reached)


def _whole_spans(
    guesses: Array, ends: Array, run_ends: Array, spans: Sequence[tuple[int, int]]
) -> tuple[Array, list[int]]:
    """A mask of the guesses in spans that hold only messages, and the numbers of the other spans."""
    bounds = np.array(spans, np.int64).reshape(-1, 2)
    first, after = guesses.searchsorted(bounds).T
    whole = np.flatnonzero(first < after)
    first, after = first[whole], after[whole]
    fills = (guesses[first] == bounds[whole, 0]) & (ends[after - 1] == bounds[whole, 1])
    fills &= after <= run_ends[run_ends.searchsorted(first, "right")]
    edges = np.column_stack([first, after])[fills].ravel()
    inside = np.arange(len(edges) + 1) % 2 == 1
    confirmed = inside.repeat(np.diff(edges, prepend=0, append=len(guesses)))
    return confirmed, np.delete(np.arange(len(spans)), whole[fills]).tolist()


def _step(syntax: Syntax, view: memoryview, at: int) -> tuple[Record | None, int]:
    """One record's kind and end; no kind if it is bad, cut, or cannot be among messages."""
    try:
        kind, end = syntax.record(view, at)
    except DamageError:
        return None, at
    may_be_here = kind in (Record.MESSAGE, Record.DECLARATION, Record.OTHER)
    return (kind if may_be_here and end <= len(view) else None), end


def _search(syntax: Syntax, data: Array) -> Array:
    """Offsets that look like the start of a message record, and that link to another such."""
    first_byte, zero_at = syntax.mark
    size = len(data) - SLACK
    marked, lengths = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for start in range(0, size, SEARCH_BYTES):
        end = min(start + SEARCH_BYTES, size)
        hits = np.flatnonzero((data[start:end] == first_byte) & (data[start + zero_at : end + zero_at] == 0))
        hits += start
        heads = syntax.heads(data, hits)
        kept = np.flatnonzero(heads.valid)[: SEARCH_BYTES // syntax.head_size + 1]  # No more can be real.
        marked.append(hits[kept])
        lengths.append(heads.lengths[kept])
    offsets = np.concatenate(marked)
    ends = offsets + np.concatenate(lengths)
    following = offsets.searchsorted(ends).clip(max=len(offsets) - 1)
    linked = offsets[following] == ends
    linked[following[linked]] = True
    found: Array = offsets[linked]
    return found
