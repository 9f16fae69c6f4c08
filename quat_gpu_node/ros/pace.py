"""How much a batch may take, so that a flood cannot hold up the diagnostics."""

from __future__ import annotations

import time


class Pace:
    """Limits a batch to what the last one shows can be done in `budget_ns`. Only a backlog reaches that."""

    def __init__(self, budget_ns: int) -> None:
        self._budget_ns = budget_ns
        self._messages_a_batch = self.most = 1000
        """`most` is each input's share of the running batch."""
        self.behind = False
        """The last batch left messages waiting."""
        self._started_ns = self._taken = 0

    def start(self, inputs: int) -> None:
        self.most = self._messages_a_batch // inputs + 1
        self._started_ns, self._taken, self.behind = time.monotonic_ns(), 0, False

    def took(self, messages: int) -> None:
        self._taken += messages
        self.behind |= messages == self.most

    def finish(self) -> None:
        if self._taken:
            self._messages_a_batch = (
                self._taken * self._budget_ns // (time.monotonic_ns() - self._started_ns + 1)
            )
