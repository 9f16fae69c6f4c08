"""One answer to one of the score's questions."""

from typing import NamedTuple


class Verdict(NamedTuple):
    question: str
    is_good: bool | None
    """None if the truth does not say."""
    detail: str
    group: str = ""
    """A finding's code, a fault's observation, or a setting."""


def changes(before, after):
    return ", ".join(f"{name} {before[name]:.3g} → {after[name]:.3g}" for name in before if name in after)
