"""Working ahead on threads, so that reading, computing and writing overlap."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import repeat
from typing import TypeVar

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")
most_threads = os.cpu_count() or 1
"""With 0, the caller does the work itself. That is quicker where other processes fill every core."""
_TICK_S = 0.2


@contextmanager
def prefetch(
    work: Callable[[Job], Outcome],
    jobs: Iterable[Job],
    *,
    threads: int = 4,
    weight: Callable[[Job], float] = lambda _: 1,
    tick: Callable[[], None] = lambda: None,
) -> Iterator[Iterator[Outcome]]:
    """`map(work, jobs)` on threads that start at once and stay a few jobs ahead of the caller.

    `weight` is the memory that a job takes, as a multiple of the usual. `tick` is called on the caller's
    thread before each outcome, and now and then during a long wait. `jobs` is iterated on that thread too.
    """
    if not (threads := min(threads, most_threads)):
        yield map(work, jobs)
        return
    pool, remaining = ThreadPoolExecutor(threads), iter(jobs)
    pending: deque[tuple[Future[Outcome], float]] = deque()

    def submit_more() -> None:
        for job in remaining if sum(load for _, load in pending) < threads + 2 else ():
            pending.append((pool.submit(work, job), max(weight(job), 1)))
            if sum(load for _, load in pending) >= threads + 2:
                return

    def outcomes() -> Iterator[Outcome]:
        while pending:
            tick()
            if wait([pending[0][0]], _TICK_S).done:
                yield pending.popleft()[0].result()
                submit_more()

    interrupted = False
    try:
        submit_more()
        yield outcomes()
    except (KeyboardInterrupt, SystemExit):
        interrupted = True  # The next outcome may lie behind gigabytes of camera images.
        raise
    finally:
        pool.shutdown(wait=not interrupted, cancel_futures=True)


@contextmanager
def in_background(
    items: Generator[Outcome, None, None], tick: Callable[[], None] = lambda: None
) -> Iterator[Iterator[Outcome]]:
    """Run a generator on one thread, ahead of the caller. It must not yield None."""
    try:
        with prefetch(lambda made: next(made, None), repeat(items), threads=1, tick=tick) as outcomes:
            yield iter(outcomes.__next__, None)
    except Exception:
        items.close()
        raise
    items.close()
