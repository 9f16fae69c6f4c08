"""Messages, tables of text, and the progress bar."""

from __future__ import annotations

import io
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from typing import TYPE_CHECKING

from quat_gpu_node.errors import OutputError
from quat_gpu_node.text import printable

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_LONG_RUN_S = 1.0


def say(message: str) -> None:
    """Print one line, in which names from a file cannot drive the terminal."""
    print(f"quat-gpu: {printable(message)}", file=sys.stderr)


def show(text: str) -> None:
    """Print a result on standard output."""
    with suppress(BrokenPipeError):  # The reader has had enough, and the exit status still counts.
        print(text, flush=True)


class _StandardOutput(io.FileIO):
    def write(self, data: ReadableBuffer, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise OutputError(f"cannot write to standard output: {error.strerror}") from error


@contextmanager
def checked_standard_output() -> Iterator[None]:
    """Inside, a failed write to `sys.stdout` is an `OutputError`, and nothing is left to fail at exit."""
    try:
        # Where it is closed, a descriptor that is open only for reading gives the same error.
        descriptor = sys.stdout.fileno() if sys.stdout else os.open(os.devnull, os.O_RDONLY)
    except io.UnsupportedOperation:  # The caller collects the text, as a notebook does.
        descriptor = None
    if descriptor is None:
        yield
        return
    raw = _StandardOutput(descriptor, "w", False)
    encoding = getattr(sys.stdout, "encoding", None)
    stream = io.TextIOWrapper(io.BufferedWriter(raw), encoding, "replace", line_buffering=raw.isatty())
    try:
        with redirect_stdout(stream):
            yield
    finally:
        with suppress(BrokenPipeError):
            stream.close()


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
