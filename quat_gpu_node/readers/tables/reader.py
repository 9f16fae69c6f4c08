"""A text table as a `Reader`."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from functools import cache, partial
from pathlib import Path

from quat_gpu_node.columns import Source
from quat_gpu_node.readers.source import ALL_TIME, Block, Extras, Reader, ReadOptions, Span, Topic
from quat_gpu_node.readers.tables.table import Table, open_table


class TableReader(Reader):
    """The topics of a table that the settings name, or else its only one."""

    takes_columns = True

    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(path)
        settings = options.settings.with_full_names(lambda name: "/" + name.lstrip("/"))
        opened = cache(partial(open_table, path, options.columns, quat_from_matrix=options.quat_from_matrix))
        self._tables: dict[str, Table] = {}
        for topic in settings.topics or [None]:
            # The settings help to find the columns, but only the table knows its topic, and so its own.
            own = settings.for_topic(topic) if topic else settings
            table = opened(order=own.order, field=own.field, topic=topic)
            if table.topic in settings.topics or not settings.topics:
                own = settings.for_topic(table.topic)
                table = opened(order=own.order, field=own.field, topic=topic)
            self._tables[table.topic] = table
            self.notes += table.notes
        self.topics = {name: Topic(name, "table", standalone=True) for name in self._tables}
        starts = (table.start_ns for table in self._tables.values() if table._clocks.stamp)
        self.start_ns = min((start_ns for start_ns in starts if start_ns is not None), default=None)

    def describe(self, topic: str, field: str) -> Source:
        return self._tables[topic].source

    def read(
        self,
        sources: Mapping[str, Source],
        span: Span = ALL_TIME,
        passthrough: Collection[str] = (),
        extras: Extras | None = None,
    ) -> Iterator[Block]:
        for topic, table in self._tables.items():
            for samples in table.read() if topic in sources else ():
                self.progress = table.progress
                yield Block(self, {topic: span.clip(samples)})
            self.damage += [loss for loss in table.damage if loss not in self.damage]
