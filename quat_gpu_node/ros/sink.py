"""Where a running engine's results go."""

from __future__ import annotations

from typing import Protocol

from quat_gpu_node.columns import Batch, Frames, Source
from quat_gpu_node.health.status import Status
from quat_gpu_node.settings import Settings


class Sink(Protocol):
    """All its methods are called between batches, never from two threads at once."""

    def configure(self, settings: Settings) -> None:
        """The settings, at the start and after each change."""

    def open(self, topic: str, source: Source) -> None:
        """An input is about to be read. Raising `InputError` refuses it."""

    def close(self, topic: str) -> None:
        """An input is no longer read."""

    def wants(self, topic: str) -> tuple[int, bool]:
        """The `Want` bits for the input's next batch, and whether `corrected` is wanted."""

    def deliver(self, pair: Frames | None, batch: Batch) -> None:
        """One stream's rows."""

    def report(self, statuses: list[Status]) -> None:
        """The device's status and each input's, once a second."""
