"""`quat-gpu watch` on a terminal: a live table, cut to the size of the screen."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator

from rich.cells import cell_len, set_cell_size
from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from quat_gpu_node.finding import Level
from quat_gpu_node.monitor.board import Board, Wanted
from quat_gpu_node.monitor.scene import Note, Scene, StreamView
from quat_gpu_node.monitor.sparklines import SECONDS_SHOWN, lock_strip, sparkline
from quat_gpu_node.monitor.wording import angle, context, facts, margin, sentence, severity, state
from quat_gpu_node.text import printable

_SECONDS_A_FRAME = 0.1
_ROWS_WANTED = 20_000
_LINES_BESIDE_ANGLES = 4
_TALLEST = 3
_FEWEST_CELLS = 5
_COLUMNS_OF_TABLE_WORDS = 50
"""Three figures, the rate, the longest state, and the spaces between."""
_LINES_FOR_FINDINGS = 4
_AXIS_STYLES = ("red", "green", "bright_blue")
_STATE_STYLES = {"live": "green", "near lock": "yellow"}
_LEVEL_STYLES = {Level.OK: "dim", Level.WARN: "yellow", Level.ERROR: "bold red"}


def watch(board: Board, stop: threading.Event) -> None:
    """Redraw the whole screen until `stop` is set."""
    console = Console()
    with Live(console=console, screen=True, auto_refresh=False) as live:
        while not stop.is_set():
            wanted = {
                view.id: view.samples - _ROWS_WANTED for view in board.scene().streams[: console.height]
            }
            live.update(Group(*screen(board.scene(Wanted(wanted)), console)), refresh=True)
            time.sleep(_SECONDS_A_FRAME)


def screen(scene: Scene, console: Console) -> list[Text]:
    """Lines that fit the console."""
    width, height = console.size
    lines = [
        Text.assemble(
            ("quat-gpu ", "bold"), printable(" · ".join(filter(None, (scene.source, scene.device))))
        )
    ]
    room = max(height - 2 - _LINES_FOR_FINDINGS, 2)
    if not scene.streams:
        lines += [Text(), Text("Waiting for orientation data. Press Ctrl-C to stop.")]
    else:
        lines += _streams(scene.streams, scene.degrees, width, room)
    findings = [line for note in scene.notes for line in _finding(note, console)]
    if scene.streams and not findings:
        findings = [Text("No findings.", "dim")]
    lines += [Text(), *_fitted(findings, height - len(lines) - 1)]
    if scene.streams and (measured := list(_measured(scene.streams[0], width))):
        lines += [Text(), *measured] if len(lines) + len(measured) < height else []
    for line in lines:
        line.truncate(width, overflow="ellipsis")
    return lines


def _streams(views: list[StreamView], degrees: bool, width: int, room: int) -> list[Text]:
    """All in full if they fit; else the first, above a line for each of the others; else only such lines."""
    for count in (len(views), 1):
        others = [Text(), *_table(views[count:], degrees, width)] if views[count:] else []
        tall = min(((room - len(others)) // count - _LINES_BESIDE_ANGLES) // 3, 1 if others else _TALLEST)
        if tall > 0:
            return [line for view in views[:count] for line in _in_full(view, degrees, width, tall)] + others
    return _fitted(list(_table(views, degrees, width)), room)


def _name(view: StreamView, width: int) -> Text:
    """Names differ most at their ends, so a long one loses its start."""
    name = printable(view.name)
    return Text("…" + set_cell_size(name[::-1], width - 1)[::-1] if cell_len(name) > width else name, "bold")


def _state(view: StreamView) -> Text:
    word = state(view)
    return Text(word, _STATE_STYLES.get(word, "bold red reverse"))


def _in_full(view: StreamView, degrees: bool, width: int, tall: int) -> Iterator[Text]:
    """Each angle's sparkline is `tall` lines high."""
    cells, faded = max(width - 36, 8), "dim" if view.stale else ""
    yield Text()
    yield Text("  ").join([_name(view, max(width - 55, 12)), _state(view), Text(printable(facts(view)))])
    for axis, label in enumerate(view.angles.labels):
        bars, extremes = sparkline(view, axis, cells, tall)
        figure = f"  {printable(label):7}{angle(view.rows['rpy'][-1, axis], degrees):>10}"
        ends = [angle(value, degrees, brief=True) for value in extremes]
        sides = (
            [" … ".join(ends)] if tall == 1 else ["".join(ends[1:]), *[""] * (tall - 2), "".join(ends[:1])]
        )
        for place, (line, side) in enumerate(zip(bars, sides, strict=True)):
            left = f"{figure * (place == (tall - 1) // 2):19} "
            yield Text.assemble(
                (left, faded or "bold"), (line, faded or _AXIS_STYLES[axis]), (f" {side}", "dim")
            )
    left = f"  to lock{angle(margin(view), degrees):>10} "
    yield Text.assemble(left, (lock_strip(view, cells), "yellow"), (" - near  # lock", "dim"), style=faded)
    yield Text(printable(f"  last {SECONDS_SHOWN:g} s · {context(view)}"), "dim")


def _table(views: list[StreamView], degrees: bool, width: int) -> Iterator[Text]:
    spare = width - _COLUMNS_OF_TABLE_WORDS
    name_width = min(max(cell_len(printable(view.name)) for view in views), max(spare - 3 * _FEWEST_CELLS, 8))
    cells = max((spare - name_width) // 3, _FEWEST_CELLS)
    labels = "".join(f"{printable(label):>8}{'':{cells + 2}}" for label in views[0].angles.labels)
    yield Text(f"{'':{name_width}} {labels}{'Hz':>4}", "dim")
    for view in views:
        line = _name(view, name_width)
        line.align("left", name_width + 1)
        for axis, style in enumerate(_AXIS_STYLES):
            figure = angle(view.rows["rpy"][-1, axis], degrees).removesuffix(" rad")
            line.append(f"{figure:>8} ", "dim" if view.stale else "not bold")
            line.append(sparkline(view, axis, cells)[0][0] + " ", "dim" if view.stale else style)
        yield line.append(f"{0 if view.stale else view.rate or 0:4.0f} ", "not bold").append(_state(view))
    for view in views:
        if view.settings:
            yield Text(printable(f"{view.name}: {view.settings}"), "dim")


def _finding(note: Note, console: Console) -> Iterator[Text]:
    word = f"{severity(note):5}", "dim" if note.age else _LEVEL_STYLES[note.level]
    when = f" (as reported {note.age:.0f} s ago)" if note.age else ""
    text = Text(printable(sentence(note) + when), "dim" if note.age else "")
    for place, line in enumerate(text.wrap(console, max(console.width - 6, 1))):
        yield Text.assemble(" " * 5 if place else word, " ", line)


def _measured(view: StreamView, width: int) -> Iterator[Text]:
    """As many measurements on a line as fit."""
    line = printable(view.name) + "   " if view.measurements else ""
    for item in (printable(f"{label}: {value}") for label, value, _ in view.measurements):
        if line and cell_len(line + item) > width:
            yield Text(line.rstrip(), "dim")
            line = ""
        line += item + "   "
    if line:
        yield Text(line.rstrip(), "dim")


def _fitted(lines: list[Text], room: int) -> list[Text]:
    if len(lines) <= room:
        return lines
    shown = lines[: max(room - 1, 0)]
    return [*shown, Text(f"… make the window taller to see {len(lines) - len(shown)} more lines", "dim")]
