"""Messages that were sent and never taken, from the gaps in their publisher's sequence numbers."""

from __future__ import annotations

from collections.abc import Sequence, Set
from operator import lt

_PAUSE_S, _REPORTS_TO_CATCH_UP = 1.5, 3


class Losses:
    """Counts lost messages from gaps in sequence numbers, once the graph shows a single publisher."""

    def __init__(self) -> None:
        self.lost = 0
        self._is_exact: bool | None = None
        """None until the first message shows whether any came before it."""
        self._publishers: Set[bytes] = frozenset()
        self._last: int | None = None
        self._gaps = 0
        self._rising = True
        self._has_numbers = False
        self._gaps_in_time = 0
        self._reported_s: float | None = None
        self._reports_since_pause = _REPORTS_TO_CATCH_UP

    @property
    def is_lower_bound(self) -> bool:
        """False only while every message since the first of the topic's only publisher is accounted for."""
        return not self._is_exact

    def see(self, numbers: Sequence[int]) -> None:
        """The sequence numbers of messages as taken, where the middleware gives any."""
        self._has_numbers = True
        if self._is_exact is None:
            self._is_exact = numbers[0] == 1
        known = numbers if self._last is None else [self._last, *numbers]
        if all(map(lt, known, known[1:])):
            self._gaps += known[-1] - known[0] + 1 - len(known)
        else:
            self._rising = False
        self._last = numbers[-1]

    def see_report(self, now_s: float, gaps_in_time: int) -> None:
        """Without sequence numbers, a gap in the stamps counts as one loss if the node had just been paused.

        Call it at each report, which comes once a second, with the total of the finding `gaps`.
        """
        was_paused = self._reported_s is not None and now_s - self._reported_s > _PAUSE_S
        self._reports_since_pause = 0 if was_paused else self._reports_since_pause + 1
        if self._reports_since_pause < _REPORTS_TO_CATCH_UP and not self._has_numbers:
            self.lost += gaps_in_time - self._gaps_in_time
        self._reported_s, self._gaps_in_time = now_s, gaps_in_time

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
