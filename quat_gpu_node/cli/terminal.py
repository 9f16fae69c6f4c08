"""Standard error: messages, and the progress bar."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from quat_gpu_node.text import printable

_LONG_RUN_S = 1.0


def say(message: str) -> None:
    """Print one line, in which names from a file cannot drive the terminal."""
    print(f"quat-gpu: {printable(message)}", file=sys.stderr)


@contextmanager
def progress_bar(wanted: bool = True) -> Iterator[Callable[[float], None]]:
    """A function that takes the fraction done. On a terminal, a bar appears once the run has proved long."""
    due = time.monotonic() + _LONG_RUN_S
    wanted = wanted and sys.stderr.isatty()
    bar = None

    def show(fraction: float) -> None:
        nonlocal bar
        if bar is not None:
            bar.update(fraction - bar.n)
        elif wanted and time.monotonic() > due:
            from tqdm import tqdm

            layout = "{percentage:3.0f}%|{bar}| {remaining} left"
            bar = stack.enter_context(tqdm(total=1.0, initial=fraction, leave=False, bar_format=layout))

    with ExitStack() as stack:
        yield show
