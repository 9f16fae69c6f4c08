"""Turning signals into a request to stop. It imports nothing slow, so it can be in force from the start."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stop_signals() -> Iterator[threading.Event]:
    """An event that SIGINT and SIGTERM set. `ros2 launch` repeats a Ctrl-C, so later ones are ignored."""
    stop = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM)
    first = threading.Lock()

    def handle(*_: object) -> None:
        # A second handler can run inside the first, and would wait for ever for the event's lock.
        if first.acquire(blocking=False):
            stop.set()

    for number in numbers:
        signal.signal(number, handle)
    try:
        yield stop
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
