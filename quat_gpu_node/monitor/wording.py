"""How the two text views put a stream into words."""

from __future__ import annotations

import math

from quat_gpu_node.batch import LOCKED, UNUSABLE, Flag
from quat_gpu_node.monitor.scene import Note, StreamView


def angle(radians: float, degrees: bool, *, brief: bool = False) -> str:
    if math.isnan(radians):
        return "–"
    digits = (2 if degrees else 3) - (brief + (brief and degrees))
    # Adding zero turns −0.0 into 0.0.
    value = round(math.degrees(radians) if degrees else float(radians), digits) + 0.0
    return f"{value:.{digits}f}" + ("°" if degrees else "" if brief else " rad")


def margin(view: StreamView) -> float:
    """Radians from the latest sample to the nearer pole."""
    return math.pi / 2 - abs(float(view.rows["rpy"][-1, view.angles.middle]) - view.angles.midway)


def state(view: StreamView) -> str:
    marks = int(view.rows["marks"][-1])
    if view.stale:
        return f"STALE {view.age:.0f} s"
    if marks & UNUSABLE:
        return "NO ORIENTATION"
    if marks & Flag.TILTED:
        return "TILTED"
    return "GIMBAL LOCK" if marks & LOCKED else "near lock" if marks & Flag.NEAR_LOCK else "live"


def context(view: StreamView) -> str:
    settings = "" if view.settings is None else f", settings: {view.settings or 'defaults'}"
    return f"frame: {view.frame or '(none)'}{settings}"


def severity(note: Note) -> str:
    return note.level.name if note.level else "note"


def sentence(note: Note) -> str:
    return ": ".join(filter(None, (note.about, note.message)))


def facts(view: StreamView) -> str:
    rate = f"{view.rate:.1f} Hz" if view.rate and not view.stale else ""
    counts = (
        f"{label}: {count}"
        for label, count in (("lost", view.lost), ("gimbal locks", view.lock_episodes))
        if count
    )
    return "  ".join(filter(None, (rate, *counts)))
