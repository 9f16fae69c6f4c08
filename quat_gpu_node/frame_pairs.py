"""The name of a pair of TF frames, such as `map:base_link`, which stands wherever a topic's name can."""

from __future__ import annotations

import re

MOVING_TRANSFORMS, STATIC_TRANSFORMS = "/tf", "/tf_static"
_SEPARATOR = re.compile(r"(?<!:):(?!:)")
"""Gazebo puts a double colon inside a frame's name."""


def plain_name(frame: str) -> str:
    """ROS 1 frames may start with a slash, which tf2 ignores."""
    return frame.lstrip("/")


def pair_name(text: str) -> str | None:
    """The one spelling of a pair; None unless the text names two different frames."""
    frames = [plain_name(frame.strip()) for frame in _SEPARATOR.split(text)]
    return ":".join(frames) if len(frames) == len({*frames} - {""}) == 2 else None


def frames_of_pair(name: str) -> list[str]:
    """The target frame and the source frame; empty for a topic."""
    return _SEPARATOR.split(name) if ":" in name and pair_name(name) == name else []
