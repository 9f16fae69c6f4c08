"""The findings of `max_tilt_deg`. A limit is a promise, so a stream that cannot be checked is an error."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from quat_gpu_node.health.counters import Tally
from quat_gpu_node.health.episodes import Episodes
from quat_gpu_node.health.status import Finding, Level
from quat_gpu_node.settings import Settings
from quat_gpu_node.text import counted
from quat_gpu_node.timeline.axis import Placement

_BLIND_SPOTS = {
    "no_publisher": "it has no publisher",
    "no_data": "no data is arriving",
    "gaps": "a gap was longer than stale_seconds",
    "no_orientation": "it has no orientation",
    "invalid": "some samples have no valid orientation",
    "malformed": "some messages are malformed",
    "no_transform": "a transform is missing",
}
"""By the code of the finding that gives the details."""


def of_tilt(
    episodes: Episodes, recent: Tally, limit_deg: float, placement: Placement | None
) -> Iterator[Finding]:
    """Only a recording has a `placement`."""
    if not (limit_deg and (episodes.open or recent[episodes.samples_count])):
        return
    worst, latest = recent.worst.get(episodes.episodes_count), episodes.latest[-1]
    largest = 180 + worst.size if worst else 180 - latest.closest_deg
    count = max(recent[episodes.episodes_count], 1)
    numbers = {"episodes": count, "samples": recent[episodes.samples_count], "largest_deg": largest}
    when, at = episodes.worst_when(recent, placement)
    detail = counted(count, "episode") + when
    message = f"the tilt reached {largest:.1f}°, above the limit of {limit_deg:g}° ({detail})"
    yield Finding(Level.ERROR, "tilt", message, numbers | at)


def of_blind_spots(found: Iterable[Finding], settings: Settings) -> list[Finding]:
    """One error if any of a topic's findings means that its tilt is, or was, unknown."""
    reasons = [
        _BLIND_SPOTS[finding.code]
        for finding in found
        if finding.code in _BLIND_SPOTS
        and (
            finding.code != "gaps" or (finding.level and finding.numbers["largest"] > settings.stale_seconds)
        )
    ]
    message = f"max_tilt_deg cannot be checked: {', and '.join(dict.fromkeys(reasons))}"
    return [Finding(Level.ERROR, "tilt_unknown", message)] if reasons else []
