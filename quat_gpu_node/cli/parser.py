"""An argument parser that knows the settings, and refuses mistakes in one line."""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence
from difflib import get_close_matches
from functools import partial
from typing import Any, NoReturn

from quat_gpu_node.cli.terminal import show
from quat_gpu_node.errors import SettingsError
from quat_gpu_node.settings import DECLARATIONS, Declaration
from quat_gpu_node.settings.text import from_text, items
from quat_gpu_node.settings.values import Axes, Choice, FramePairs, Names, Number, Numbers, Switch

_NUMBERS = re.compile(r"[-+0-9.eE,\[\]\s]+")
_AXES = re.compile(r"[-+xyzXYZ,\s]+")
_COMMON_SETTINGS = ("topics", "convention", "fuse", "mount_rpy_deg", "zero", "relative_to", "degrees")


class Parser(argparse.ArgumentParser):
    """A command's parser. Options are spelt in full, so that adding one never changes what a script means."""

    def __init__(self, **keywords: Any) -> None:
        formatter = partial(argparse.HelpFormatter, max_help_position=26)
        super().__init__(**keywords, allow_abbrev=False, add_help=False, formatter_class=formatter)
        self.add_argument("-h", "--help", action=_ShowHelp, nargs=0, help=argparse.SUPPRESS)
        self._rare: list[argparse.Action] = []
        self._lists: dict[str, tuple[re.Pattern[str], int]] = {}
        """The options that take several items: what those look like, and how many there are."""

    def error(self, message: str) -> NoReturn:
        raise SettingsError(f"{message} (see {self.prog} --help)")

    def format_help(self) -> str:
        # argparse's own usage line would repeat all sixty options.
        inputs = [f"{action.metavar}..." for action in self._actions if not action.option_strings]
        if not self._subparsers:
            self.usage = " ".join(["%(prog)s", *inputs, "[options]"])
        return super().format_help()

    def mark_rare(self, *actions: argparse.Action) -> None:
        """Leave these options out of --help. They are listed by --help-all."""
        self._rare += actions

    def shorten_help(self) -> None:
        """Hide the rare options and the groups' descriptions, and cut each text to its first sentence."""
        if not self._rare:
            return
        for action in self._actions:
            first, *others = re.split(r"(?<=\.) (?=[A-Z])", action.help or "")
            action.help = " ".join([first, *(text for text in others if text.startswith("Default"))])
        for action in self._rare:
            action.help = argparse.SUPPRESS
        for group in self._action_groups:
            group.description = None
        self.epilog = f"{self.epilog or ''} --help-all explains more, and has {len(self._rare)} more options."

    def add_settings(self) -> None:
        """Add an option for every setting that has a meaning offline."""
        self.add_argument("--help-all", action="help", help=argparse.SUPPRESS)
        group = self.add_argument_group(
            "settings",
            "These are the parameters of the node. An option overrides the value in --params-file.",
        )
        for declaration in DECLARATIONS.values():
            if declaration.offline:
                self.add_setting(group, declaration)

    def add_setting(self, group: argparse._ArgumentGroup, declaration: Declaration) -> None:
        """Add one setting's option. Unless it is given, it is not among the parsed options."""
        option, keywords = _option(declaration)
        text = declaration.help.replace("%", "%%")
        action = group.add_argument(
            option, dest=declaration.name, default=argparse.SUPPRESS, help=text, **keywords
        )
        if declaration.name not in _COMMON_SETTINGS:
            self.mark_rare(action)
        if isinstance(declaration.value, Numbers):
            self._lists[option] = _NUMBERS, declaration.value.count
        elif isinstance(declaration.value, Axes):
            self._lists[option] = _AXES, 3

    def parse_command(self, arguments: Sequence[str]) -> argparse.Namespace:
        """Parse options and inputs in any order. A setting that is not given is not in the result."""
        joined = self._join_lists(list(arguments))
        known = [option for action in self._actions for option in action.option_strings]
        for argument in joined[: joined.index("--")] if "--" in joined else joined:
            option = argument.partition("=")[0]
            if option.startswith("--") and option not in known:
                longer = [name for name in known if name.startswith(option)]
                likely = longer[:1] or get_close_matches(option.lower(), known, n=1, cutoff=0.7)
                self.error(f"unknown option {option}" + "".join(f"; did you mean {name}?" for name in likely))
        return self.parse_args(joined) if "--" in joined else self.parse_intermixed_args(joined)

    def _join_lists(self, arguments: list[str]) -> list[str]:
        """Bind lists to their option with "=", or argparse would take -90,0,0 for another option."""
        joined = []
        while arguments:
            argument = arguments.pop(0)
            found: list[str] = []
            pattern, count = self._lists.get(argument, (_NUMBERS, 0))
            while arguments and len(found) < count and pattern.fullmatch(arguments[0]):
                found += items(arguments.pop(0))
            joined.append(f"{argument}={','.join(found)}" if found else argument)
        return joined


class _ShowHelp(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        assert isinstance(parser, Parser)
        parser.shorten_help()
        parser.print_help()
        parser.exit()


class ShowVersion(argparse.Action):
    """Like argparse's "version", but the slow lookup happens only when the option is given."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        from quat_gpu_node.version import installed_version

        show(f"{parser.prog} {installed_version()}")
        parser.exit()


def given_settings(options: argparse.Namespace) -> dict[str, Any]:
    """The settings among parsed options, as keywords."""
    return {name: value for name, value in vars(options).items() if name in DECLARATIONS}


def _option(declaration: Declaration) -> tuple[str, dict[str, Any]]:
    option, value = "--" + declaration.name.replace("_", "-"), declaration.value
    if isinstance(value, Switch):
        return option, {"action": argparse.BooleanOptionalAction}
    if isinstance(value, Names):
        metavar = "FRAME:FRAME" if isinstance(value, FramePairs) else "NAME"
        return option.removesuffix("s"), {"action": "append", "metavar": metavar}
    if isinstance(value, Numbers):
        metavar = "X Y Z" if value.count == 3 else "NUMBERS"
        return option, {"type": partial(from_text, value), "metavar": metavar}
    if isinstance(value, Axes):
        return option, {"metavar": "X,Y,Z"}
    if isinstance(value, Number):
        return option, {"type": partial(from_text, value), "metavar": "NUMBER"}
    if isinstance(value, Choice):
        return option, {"metavar": "|".join(value.options)}
    return option, {"metavar": "NAME"}
