"""Messages, tables of text, and the progress bar."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from quat_gpu_node.text import printable

_LONG_RUN_S = 1.0


def say(message: str) -> None:
    """Print one line, in which names from a file cannot drive the terminal."""
    print(f"quat-gpu: {printable(message)}", file=sys.stderr)


def show(text: str) -> None:
    """Print a result on standard output."""
    # Its own buffer, so that a reader that has had enough leaves nothing to fail on at exit.
    with suppress(BrokenPipeError), open(sys.stdout.fileno(), "w", errors="replace", closefd=False) as stream:
        print(text, file=stream)


def aligned(rows: Sequence[Sequence[str]], alignments: str) -> Iterator[str]:
    """The lines of a table. `alignments` has a `<` or `>` for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, alignments, widths, strict=True)
        yield "  ".join(f"{cell:{alignment}{width}}" for cell, alignment, width in cells).rstrip()


@contextmanager
def progress_bar(wanted: bool = True) -> Iterator[Callable[[float], None]]:
    """A function that takes the fraction done. On a terminal, a bar appears once the run has proved long."""
    due = time.monotonic() + _LONG_RUN_S
    wanted = wanted and sys.stderr.isatty()
    bar = None

    def advance(fraction: float) -> None:
        nonlocal bar
        if bar is not None:
            bar.update(fraction - bar.n)
        elif wanted and time.monotonic() > due:
            from tqdm import tqdm

            layout = "{percentage:3.0f}%|{bar}| {remaining} left"
            bar = stack.enter_context(tqdm(total=1.0, initial=fraction, leave=False, bar_format=layout))

    with ExitStack() as stack:
        yield advance
