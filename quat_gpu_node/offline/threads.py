"""Overlapping the stages of a conversion."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
_DEPTH = 2
_TICK_S = 0.2


@contextmanager
def ahead(items: Generator[T, None, None], tick: Callable[[], None] = lambda: None) -> Iterator[Iterator[T]]:
    """The items, none of them None, made on a thread that starts at once and stays a few ahead.

    `tick` is called on the taker's thread for each item, and now and then during a long wait.
    """
    pool = ThreadPoolExecutor(1)
    pending = deque(pool.submit(next, items, None) for _ in range(_DEPTH))

    def results() -> Iterator[T]:
        while True:
            tick()
            if wait([pending[0]], _TICK_S).done:
                if (item := pending.popleft().result()) is None:
                    return
                pending.append(pool.submit(next, items, None))
                yield item

    patient = True
    try:
        yield results()
    except (KeyboardInterrupt, SystemExit):
        patient = False  # The next item may lie behind gigabytes of camera images.
        raise
    finally:
        for future in pending.copy():
            future.cancel()
        pool.submit(items.close)
        pool.shutdown(wait=patient)
