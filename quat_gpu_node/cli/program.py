"""Choosing a subcommand, and turning its end into an exit status."""

from __future__ import annotations

import atexit
import gc
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from quat_gpu_node.cli import status
from quat_gpu_node.cli.terminal import checked_standard_output, say
from quat_gpu_node.errors import QuatGpuError

# Each is a module with SUMMARY, add_arguments(parser) and run(options) -> exit status.
COMMANDS = ("convert", "check", "calibrate", "align", "report", "monitor", "watch", "devices")


def main(argv: Sequence[str] | None = None) -> int:
    """Run `quat-gpu` with these arguments, and return its exit status."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    # Nothing here uses BLAS, whose threads would only slow NumPy's import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The garbage collector would spend a sixth of a short run on imported modules, mostly at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        with _unwinding_on_termination(), checked_standard_output():
            return _run(arguments)
    except QuatGpuError as error:
        say(f"error: {error}")
        return status.UNUSABLE
    except ModuleNotFoundError as error:  # colcon installs only what the node needs.
        say(
            f"error: this needs the Python library {error.name}: "
            "run `pip install .` in the quat_gpu_node repository"
        )
        return status.UNUSABLE
    except KeyboardInterrupt:
        return status.SIGNALLED + signal.SIGINT


def _run(arguments: list[str]) -> int:
    # Imported here so that a Ctrl-C while they load is as clean as a later one.
    from quat_gpu_node.cli.parser import Parser, ShowVersion

    commands = {name: import_module(f"quat_gpu_node.cli.{name}") for name in COMMANDS}
    parser = Parser(
        prog="quat-gpu",
        description=(
            "Convert, check and view the orientations in ROS topics and recordings. No GPU is needed."
        ),
        epilog="Run quat-gpu COMMAND --help to see the options of a command.",
    )
    parser.add_argument("--version", action=ShowVersion, nargs=0, help="Show the version.")
    choices = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    parsers = {
        name: choices.add_parser(name, help=command.SUMMARY, description=command.SUMMARY)
        for name, command in commands.items()
    }
    if not arguments:
        parser.error(f"give a command: {', '.join(COMMANDS)}")
    # In two steps, because argparse cannot mix a subcommand's options in among its inputs.
    name = parser.parse_args(arguments[:1]).command
    commands[name].add_arguments(parsers[name])
    outcome: int = commands[name].run(parsers[name].parse_command(arguments[1:]))
    return outcome


@contextmanager
def _unwinding_on_termination() -> Iterator[None]:
    """Make a kill or a lost terminal unwind the stack, so that scratch files are removed."""
    fatal = [
        number
        for number in signal.Signals
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) is signal.SIG_DFL
    ]
    for number in fatal:
        signal.signal(number, lambda received, _: sys.exit(status.SIGNALLED + received))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
