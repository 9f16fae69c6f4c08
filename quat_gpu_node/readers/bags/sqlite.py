"""rosbag2's sqlite3 files."""

from __future__ import annotations

import os
import shutil
import struct
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import apsw
import numpy as np

from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.bags.damage import MAX_BYTES, OVER_LIMIT, DamageError, Report
from quat_gpu_node.readers.bags.definitions import ros2_type_name
from quat_gpu_node.readers.bags.regroup import BLOCK_BYTES, Query
from quat_gpu_node.readers.bags.sqlite_recovery import salvage, stated_size
from quat_gpu_node.readers.prefetch import prefetch
from quat_gpu_node.readers.serialized import Messages, rosbag2_record
from quat_gpu_node.readers.source import RecordedTopic

if TYPE_CHECKING:
    from mcap.records import Attachment, Metadata

QUICK_TO_COUNT = 100_000
SQL_ERRORS = (apsw.Error, UnicodeDecodeError, DamageError)
# One row of joined columns costs a fraction of a Python tuple for each message.
# SQLite reads a destroyed row as nulls, without an error, so those are counted too.
JOINED_ROWS = """
    SELECT count(*), CAST(group_concat(data, '') AS BLOB), group_concat(length(data)),
        group_concat(timestamp), {channels}
    FROM messages NOT INDEXED
    WHERE id BETWEEN ? AND ? AND coalesce(topic_id IN ({ids}) AND timestamp BETWEEN ? AND ?, 1)
"""


class SqliteFile:
    """One sqlite3 bag file. It is read through SQLite, and after any damage page by page."""

    def __init__(self, path: Path, report: Report, scratch: Callable[[], Path]) -> None:
        self._path, self._report = path, report
        self._state = _state(path)
        if _log(path).is_file() and _log(path).stat().st_size:
            with self._unchanged():
                copy = _with_log(path, _log(path), scratch(), report)
            self._path, self._state = copy, _state(copy)
        self.size = self._path.stat().st_size
        self._ids: tuple[int, int] | None = None
        """The ids of the first and last message; None if there is none, or the file is damaged."""
        self._damaged = False
        self.start_ns: int | None = None
        self.end_ns: int | None = None
        try:
            with self._unchanged(), closing(self._connect()) as db:
                self.channels = self._read_channels(db, self._read_extent(db))
                self._root = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'messages'").get
        except SQL_ERRORS as error:
            raise DamageError("has no readable table of topics") from error
        if self._damaged:
            self.start_ns = next(
                (int(m.log_time_ns.min()) for m, _ in salvage(self._path, self._root, 0)), None
            )

    def read(self, query: Query) -> Iterator[tuple[Messages, float]]:
        """Runs of the selected messages in file order, each with the fraction of the file that is done."""
        next_id = 0
        if self._ids:
            first, last = self._ids
            try:
                ranges = self._ranges(first, last)
                with prefetch(lambda ids: (ids, self._fetch(ids, query)), ranges) as fetched:
                    for ids, block in fetched:
                        for part, end in self._in_parts(ids, block, query):
                            next_id = end + 1
                            yield part, (next_id - first) / (last + 1 - first)
            except SQL_ERRORS:
                self._note_damage()
            else:
                return
        if self._damaged:
            for messages, done in salvage(self._path, self._root, next_id):
                with self._unchanged():
                    selected = query.select(messages)
                yield selected, done

    def attachments(self) -> Iterator[Attachment | Metadata]:
        with suppress(*SQL_ERRORS), closing(self._connect()) as db:
            yield from (rosbag2_record(str(row.get("metadata"))) for row in self._rows(db, "metadata"))

    @contextmanager
    def _unchanged(self) -> Iterator[None]:
        """Raise if the file changes while it is read. A lock could make a running recorder drop messages."""
        try:
            yield
        finally:
            if _state(self._path) != self._state:
                raise InputError(f"{self._path} is still being written: stop the recording first")

    def _connect(self) -> apsw.Connection:
        # Immutable: SQLite then takes no lock and makes no file beside the input.
        uri = f"{self._path.absolute().as_uri()}?immutable=1"
        db = apsw.Connection(uri, flags=apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)
        db.config(apsw.SQLITE_DBCONFIG_ENABLE_VIEW, 0)  # A view could run for ever.
        db.execute("PRAGMA writable_schema = ON")  # Else a cut file is refused outright.
        db.execute("PRAGMA cache_size = 16")  # Each page is read once.
        return db

    def _note_damage(self) -> None:
        self._damaged = True
        self._report("the database is damaged, so only the messages on its intact pages are read")

    def _read_extent(self, db: apsw.Connection) -> dict[int, int] | None:
        """Find the first time and the range of ids; and each topic's count, if that is quick."""
        if (stated := stated_size(self._path)) != self.size:
            self._damaged = True
            self._report(f"it has {self.size:,} bytes where it should have {stated:,}, so messages are lost")
            return None
        try:
            first, last, start_ns, end_ns = (
                db.execute(f"SELECT {value} FROM messages").get
                for value in ("min(id)", "max(id)", "min(timestamp)", "max(timestamp)")
            )
            if first is None:
                return {}
            if not all(isinstance(value, int) for value in (first, last, start_ns, end_ns)) or first > last:
                raise DamageError
            counting = "SELECT topic_id, count(*) FROM messages GROUP BY topic_id"
            counts = dict(db.execute(counting)) if last - first < QUICK_TO_COUNT else None
            if counts and None in counts:
                raise DamageError
        except SQL_ERRORS:
            self._note_damage()
            return None
        self._ids, self.start_ns, self.end_ns = (first, last), start_ns, end_ns
        return counts

    def _read_channels(self, db: apsw.Connection, counts: dict[int, int] | None) -> dict[int, RecordedTopic]:
        definitions = {row.get("topic_type"): row for row in self._rows(db, "message_definitions")}
        distribution = "".join(str(row.get("ros_distro", "")) for row in self._rows(db, "schema"))
        channels = {}
        for row in self._rows(db, "topics"):
            definition = definitions.get(row.get("type"), {})
            if isinstance(row.get("id"), int) and row.get("name"):
                channels[row["id"]] = RecordedTopic(
                    str(row["name"]),
                    ros2_type_name(str(row.get("type"))),
                    None if counts is None else counts.get(row["id"], 0),
                    encoding=str(row.get("serialization_format")),
                    schema=str(definition.get("encoded_message_definition", "")),
                    schema_encoding=str(definition.get("encoding", "")),
                    qos=str(row.get("offered_qos_profiles", "")),
                    type_hash=str(row.get("type_description_hash", "")),
                    distribution=distribution,
                )
        if not channels and (self._ids or self._damaged):
            raise DamageError
        return channels

    def _rows(self, db: apsw.Connection, table: str) -> Iterator[dict[str, Any]]:
        """The readable rows of a table, whose columns, like its presence, depend on the ROS release."""
        try:
            columns = [row[1] for row in db.execute(f"PRAGMA table_info({table})")]
            for row in db.execute(f"SELECT * FROM {table}") if columns else ():
                yield dict(zip(columns, row, strict=False))
        except SQL_ERRORS:
            self._report(f"its table of {table.replace('_', ' ')} is damaged, and part of it is lost")

    def _ranges(self, first: int, last: int) -> Iterator[tuple[int, int]]:
        """Ranges of ids that take about a block of the file each."""
        step = max(1, (last + 1 - first) * BLOCK_BYTES // self.size)
        return ((start, min(start + step - 1, last)) for start in range(first, last + 1, step))

    def _in_parts(
        self, ids: tuple[int, int], block: Messages | None, query: Query
    ) -> Iterator[tuple[Messages, int]]:
        """Blocks for a range of ids, each with its last id. A range that is too large is halved."""
        first, last = ids
        if block is not None:
            yield block, last
        elif first == last:
            self._report(f"message {first} {OVER_LIMIT}, and is left out")
        else:
            for half in (first, (first + last) // 2), ((first + last) // 2 + 1, last):
                yield from self._in_parts(half, self._fetch(half, query), query)

    def _fetch(self, ids: tuple[int, int], query: Query) -> Messages | None:
        """The chosen messages in a range of ids; None if they are too large for a block."""
        wanted = list(query.topics)
        sql = JOINED_ROWS.format(
            channels="group_concat(topic_id)" if len(wanted) > 1 else f"'{wanted[0]}'",
            ids=",".join(map(str, wanted)),
        )
        with self._unchanged(), closing(self._connect()) as db:
            db.limit(apsw.SQLITE_LIMIT_LENGTH, MAX_BYTES if ids[0] == ids[1] else 3 * BLOCK_BYTES)
            try:
                count, data, *lists = db.execute(sql, (*ids, *query.span)).get
            except apsw.TooBigError:
                return None
        if not count:
            return Messages.end_to_end(b"", *np.empty((3, 0), np.int64))
        if not all(lists) or any(text.encode().translate(None, b"0123456789,-") for text in lists):
            raise DamageError
        sizes, times, channels = (np.fromstring(text, np.int64, sep=",") for text in lists)
        data = data or b""
        if not count == len(sizes) == len(times) or sizes.sum() != len(data):
            raise DamageError
        channels = np.broadcast_to(channels, times.shape)
        return query.select(Messages.end_to_end(data, sizes, times, channels))


def _log(path: Path) -> Path:
    return Path(f"{path.resolve()}-wal")


def _state(path: Path) -> list[tuple[int, int, bytes]]:
    """The size, time and header of the database and its log. The header counts transactions."""
    states = []
    for each in (path, _log(path)):
        if not each.is_file():
            continue
        with suppress(FileNotFoundError), each.open("rb", buffering=0) as file:
            stat = os.fstat(file.fileno())
            states += [(stat.st_size, stat.st_mtime_ns, file.read(32))] if stat.st_size else []
    return states


def _with_log(path: Path, log: Path, copy: Path, report: Report) -> Path:
    """A copy of the database, with its write-ahead log merged in."""
    shutil.copyfile(path, copy)
    shutil.copyfile(log, f"{copy}-wal")
    try:
        with closing(apsw.Connection(str(copy))) as db:
            frames = max(db.execute("PRAGMA wal_checkpoint").get[1], 0)
    except SQL_ERRORS:
        frames = 0
    with log.open("rb") as file:
        page_size, salt = struct.unpack(">8xI4x8s8x", file.read(32).ljust(32))
        file.seek(32 + frames * (24 + page_size))
        following = file.read(16)
    # Frames with another salt are left from an earlier round of the log.
    if following and salt.startswith(following[8:]):
        report("its write-ahead log ends in an unfinished write, whose messages are lost")
    return copy
