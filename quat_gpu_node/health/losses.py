"""Messages that were sent and never taken, from the gaps in their publisher's sequence numbers."""

from __future__ import annotations

from collections.abc import Sequence, Set
from operator import lt


class Losses:
    """A message does not say who sent it, so gaps count only once the graph shows that one publisher did."""

    def __init__(self) -> None:
        self.lost = 0
        self._is_exact: bool | None = None
        """None until the first message shows whether any came before it."""
        self._publishers: Set[bytes] = frozenset()
        self._last: int | None = None
        self._gaps = 0
        self._rising = True

    @property
    def is_lower_bound(self) -> bool:
        """False only while every message since the first of the topic's only publisher is accounted for."""
        return not self._is_exact

    def see(self, numbers: Sequence[int]) -> None:
        """The sequence numbers of messages as taken, where the middleware gives any."""
        if self._is_exact is None:
            self._is_exact = numbers[0] == 1
        known = numbers if self._last is None else [self._last, *numbers]
        if all(map(lt, known, known[1:])):
            self._gaps += known[-1] - known[0] + 1 - len(known)
        else:
            self._rising = False
        self._last = numbers[-1]

    def settle(self, publishers: Set[bytes]) -> None:
        """Judge the gaps seen since the last call, given who publishes now."""
        senders = self._publishers | publishers
        if len(senders) <= 1 and self._rising:
            self.lost += self._gaps
        else:
            self._is_exact = False
        if len(senders) > 1:
            self._last = None
        self._publishers, self._gaps, self._rising = publishers or self._publishers, 0, True
