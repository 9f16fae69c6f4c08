"""What the node's command line says, and rclpy does not tell: its parameter files and its remapped names."""

from __future__ import annotations

import os
from collections import defaultdict
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from rclpy.node import Node


def with_tildes_restored(arguments: list[str]) -> list[str]:
    """A shell turns the `~` of an unquoted `-r ~/a:=b` into the home folder. Add that rule as typed."""
    home = os.environ.get("HOME", "~") + "/"
    rules = (value for option, value in pairwise(arguments) if option in ("-r", "--remap"))
    typed = ["~/" + rule.removeprefix(home) for rule in rules if rule.startswith(home)]
    return [*arguments, *(word for rule in typed for word in ("--ros-args", "-r", rule))]


def parameter_files(arguments: list[str]) -> list[Path]:
    return [Path(value) for option, value in pairwise(arguments) if option == "--params-file"]


def names_before_remapping(node: Node, arguments: list[str]) -> dict[str, list[str]]:
    """For each topic that a rule leads to, the full names that are remapped to it."""
    names = defaultdict(list)
    for rule in (word for word in arguments if ":=" in word):
        # A rule may start with "node:" or "rostopic://". ROS decides whether it applies.
        name = rule.partition(":=")[0].rpartition(":")[2].removeprefix("//")
        with suppress(RuntimeError):  # Not a topic's name.
            before, after = node.resolve_topic_name(name, only_expand=True), node.resolve_topic_name(name)
            if before != after:
                names[after].append(before)
    return dict(names)
