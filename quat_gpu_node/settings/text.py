"""A setting's value as typed on a command line or as a launch argument."""

from __future__ import annotations

import re
from contextlib import suppress

from quat_gpu_node.settings.values import Names, Number, Numbers, Switch, ValueType


def from_text(kind: ValueType, text: str) -> object:
    """What does not fit stays text, for the setting's own check to refuse."""
    if isinstance(kind, Names):
        return items(text)
    if isinstance(kind, Numbers):
        return [_number(item) for item in items(text)]
    if isinstance(kind, Switch):
        return {"true": True, "false": False}.get(text.lower(), text)
    return _number(text) if isinstance(kind, Number) else text


def items(text: str) -> list[str]:
    """A list's items, between commas or spaces, with or without brackets and quotes."""
    return re.findall(r"""[^\s,\[\]'"]+""", text)


def _number(text: str) -> float | str:
    with suppress(ValueError):
        return float(text)
    return text
