"""Overlapping the stages of a conversion."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import TypeVar

T = TypeVar("T")
_DEPTH = 2


@contextmanager
def ahead(items: Generator[T, None, None]) -> Iterator[Iterator[T]]:
    """The items, made on a thread that starts at once and stays a few ahead. None may be None."""
    with closing(items), ThreadPoolExecutor(1) as pool:
        pending = deque(pool.submit(next, items, None) for _ in range(_DEPTH))

        def results() -> Iterator[T]:
            while (item := pending.popleft().result()) is not None:
                pending.append(pool.submit(next, items, None))
                yield item

        try:
            yield results()
        finally:
            pool.shutdown(cancel_futures=True)
