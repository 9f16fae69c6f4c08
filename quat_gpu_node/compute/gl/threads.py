"""Short-lived threads. Unlike a pool's, they need no care at a fork or at exit."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


def start(work: Callable[..., T], *arguments: object) -> Future[T]:
    """Do the work on a new thread, where no GL context is current."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work(*arguments))
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, name="quat_gpu").start()
    return future
