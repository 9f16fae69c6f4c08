"""`quat-gpu watch` into a pipe or a file: plain lines."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Iterator

from quat_gpu_node.monitor.board import Board
from quat_gpu_node.monitor.scene import Scene
from quat_gpu_node.monitor.wording import angle, context, facts, sentence, severity, state
from quat_gpu_node.text import printable

_SECONDS_BETWEEN_LINES = 0.5
_COUNT = re.compile(r"\d[\d,.]*")


def watch(board: Board, stop: threading.Event) -> None:
    """Print each stream twice a second, and all else when it changes, until `stop` is set."""
    said: set[object] = set()
    while not stop.is_set():
        scene = board.scene()
        standing = dict(_standing(scene))
        for line in (*(line for gist, line in standing.items() if gist not in said), *_streams(scene)):
            print(time.strftime("%H:%M:%S"), printable(line), flush=True)
        said = set(standing)
        time.sleep(_SECONDS_BETWEEN_LINES)


def _standing(scene: Scene) -> Iterator[tuple[object, str]]:
    """Each line's gist, and the line. A finding whose figures move on is no news."""
    source = f"source: {scene.source}" + (f", computing on {scene.device}" if scene.device else "")
    for line in (source, *(f"{view.name} {context(view)}" for view in scene.streams)):
        yield line, line
    for note in scene.notes:
        if not note.age:
            yield (note.about, note.level, _COUNT.sub("", note.message)), f"{severity(note)} {sentence(note)}"


def _streams(scene: Scene) -> Iterator[str]:
    for view in scene.streams:
        angles = zip(view.angles.labels, view.rows["rpy"][-1], strict=True)
        figures = [] if view.stale else [f"{label} {angle(value, scene.degrees)}" for label, value in angles]
        yield "  ".join(filter(None, (view.name, *figures, facts(view), state(view))))
