"""Chooses the log's lines: one when a warning or an error starts, and one when it clears.

A fault has cleared once it is gone for `SHORTEST_HOLD` seconds. Each time it returns, that wait doubles, up
to `LONGEST_HOLD`, so a flickering fault cannot flood the log. That long without it resets the wait.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from quat_gpu_node.finding import Level, worst_first
from quat_gpu_node.health.status import Status
from quat_gpu_node.text import printable

SHORTEST_HOLD, LONGEST_HOLD = 2, 300
"""For how many reports a fault must stay away to have cleared. Each return doubles that."""


@dataclass
class _Fault:
    logged: Level = Level.OK
    """The worst level in the log since it last cleared."""
    hold: int = SHORTEST_HOLD
    absent: int = 0
    """The number of reports since it was last seen."""


class StatusLog:
    """A fault is one code in one status. A change of its message is no news, but a higher level is."""

    def __init__(self) -> None:
        self._faults: dict[tuple[str, str], _Fault] = {}

    def lines(self, statuses: list[Status]) -> list[tuple[Level, str]]:
        """What to log for this report. A line that says that a fault has cleared has the level OK."""
        for fault in self._faults.values():
            fault.absent += 1
        return [(level, printable(text)) for level, text in (*self._started(statuses), *self._cleared())]

    def _started(self, statuses: list[Status]) -> Iterator[tuple[Level, str]]:
        for status in statuses:
            found = worst_first(each for each in status.findings if each.level > Level.OK)
            for finding in found:
                fault = self._faults.setdefault((status.name, finding.code), _Fault())
                fault.absent = 0
                if finding.level > fault.logged:
                    fault.logged = finding.level
                    message = "; ".join(each.message for each in found if each.code == finding.code)
                    yield finding.level, f"{status.name}: {message} [{finding.code}]"

    def _cleared(self) -> Iterator[tuple[Level, str]]:
        for (name, code), fault in list(self._faults.items()):
            if fault.logged and fault.absent >= fault.hold:
                fault.logged, fault.hold = Level.OK, min(2 * fault.hold, LONGEST_HOLD)
                yield Level.OK, f"{name}: cleared [{code}]"
            if fault.absent > LONGEST_HOLD:
                del self._faults[name, code]
