"""A recording that is needed twice, for TF or a reference and then for its topics, is read only once."""

from __future__ import annotations

from collections.abc import Collection, Generator, Iterator, Mapping, Sequence

from quat_gpu_node.batch import Samples, Source
from quat_gpu_node.readers.source import ALL_TIME, Block, Extras, Reader, Span

MOST_BYTES = 256 << 20
"""Of decoded rows. A larger recording is read twice."""
_LEAST_ROW_BYTES = 48


class ReadAhead:
    """A reader that answers from memory if it has loaded all that is asked for."""

    def __init__(self) -> None:
        self._sources: Mapping[str, Source] = {}
        self._blocks: dict[Reader, list[Block]] = {}

    def load(
        self, readers: Sequence[Reader], sources: Mapping[str, Source], extras: Extras
    ) -> Generator[Reader, None, None]:
        """Keep the rows of these topics, unless they are too many. `extras` must suit all later reads."""
        counts = (
            reader.topics[name].count or 0
            for reader in readers
            for name in sources.keys() & reader.topics.keys()
        )
        if sum(counts) * _LEAST_ROW_BYTES > MOST_BYTES:
            return
        blocks: dict[Reader, list[Block]] = {reader: [] for reader in readers}
        size = 0
        for reader in readers:
            for block in reader.read(sources, ALL_TIME, (), extras):
                if (size := size + sum(map(_bytes_of, block.samples.values()))) > MOST_BYTES:
                    return
                blocks[reader].append(block)
                yield reader
        self._sources, self._blocks = sources, blocks

    def has(self, reader: Reader, sources: Mapping[str, Source]) -> bool:
        wanted = sources.keys() & reader.topics.keys()
        return reader in self._blocks and all(self._sources.get(name) == sources[name] for name in wanted)

    def read(
        self,
        reader: Reader,
        sources: Mapping[str, Source],
        span: Span,
        passthrough: Collection[str],
        extras: Extras,
    ) -> Iterator[Block]:
        """As `Reader.read`."""
        if passthrough or span != ALL_TIME or not self.has(reader, sources):
            yield from reader.read(sources, span, passthrough, extras)
            return
        for block in self._blocks[reader]:
            if samples := {name: rows for name, rows in block.samples.items() if name in sources}:
                yield Block(reader, samples)


def _bytes_of(samples: Samples) -> int:
    columns = (samples.quat, samples.stamp_ns, samples.log_time_ns, samples.frame_code, samples.index)
    return sum(column.nbytes for column in (*columns, *samples.extras.values()) if column is not None)
