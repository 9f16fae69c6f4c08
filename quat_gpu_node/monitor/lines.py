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
    printed: set[object] = set()
    while not stop.is_set():
        scene = board.scene()
        lasting = dict(_lasting(scene))
        for line in (*(line for key, line in lasting.items() if key not in printed), *_streams(scene)):
            print(time.strftime("%H:%M:%S"), printable(line), flush=True)
        printed = set(lasting)
        # Not stop.wait: a signal handler on this thread sets the event, and could wait for its lock.
        time.sleep(_SECONDS_BETWEEN_LINES)


def _lasting(scene: Scene) -> Iterator[tuple[object, str]]:
    """The lines that are printed once, each after a key. A finding keeps its key when its numbers change."""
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
