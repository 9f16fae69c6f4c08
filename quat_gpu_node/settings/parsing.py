"""Users' names and values to checked `Settings`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from quat_gpu_node.errors import SettingsError
from quat_gpu_node.settings.declarations import DECLARATIONS, Settings

PER_TOPIC = "per_topic"
# A parameter this like one of ours is taken for a slip; one less like it, for another node's.
_MISSPELLING = 0.8


def from_keywords(keywords: Mapping[str, object]) -> Settings:
    """Check keywords or options, where every name must be one of ours. `topics` gains the `tf_pairs`."""
    shared = {name: _parse(name, value) for name, value in keywords.items() if name != PER_TOPIC}
    if pairs := shared.get("tf_pairs"):
        shared["topics"] = tuple(dict.fromkeys((*shared.get("topics", ()), *pairs)))
    per_topic = _parse_per_topic(keywords.get(PER_TOPIC, {}))
    return Settings(**shared, per_topic=per_topic)


def from_parameters(parameters: Mapping[str, object]) -> Settings:
    """Check ROS parameters, flattened as `per_topic./imu/data.order`. Other nodes' are left alone."""
    return from_keywords(keywords_of_parameters(parameters))


def is_setting(parameter: str) -> bool:
    """Whether a flattened ROS parameter is one of ours."""
    return parameter in DECLARATIONS or parameter.partition(".")[0] == PER_TOPIC


def keywords_of_parameters(parameters: Mapping[str, object]) -> dict[str, Any]:
    """Our own among flattened ROS parameters, as keywords."""
    keywords: dict[str, Any] = {}
    for name, value in parameters.items():
        head, _, rest = name.partition(".")
        topic, _, setting = rest.rpartition(".")
        if head == PER_TOPIC:
            if not topic:
                raise SettingsError(
                    f"{name} must name a topic and a setting, as in per_topic./imu/data.order"
                )
            keywords.setdefault(PER_TOPIC, {}).setdefault(topic, {})[setting] = value
        elif name in DECLARATIONS:
            keywords[name] = value
        elif _likely_names(head, _MISSPELLING):
            raise _unknown(name, head)
    return keywords


def _parse(name: str, value: object, where: str = "") -> Any:
    if name not in DECLARATIONS:
        raise _unknown(where + str(name), str(name))
    kind = DECLARATIONS[name].value
    parsed = kind.parse(value)
    if parsed is None:
        shown = list(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else value
        raise SettingsError(f"{where}{name} must be {kind.expected}, not {shown!r}")
    return parsed


def _parse_per_topic(per_topic: object) -> dict[str, dict[str, Any]]:
    if not isinstance(per_topic, Mapping) or not all(
        isinstance(topic, str) and isinstance(own, Mapping) for topic, own in per_topic.items()
    ):
        raise SettingsError(f"per_topic must look like {{/imu/data: {{order: wxyz}}}}, not {per_topic!r}")
    for topic, own in per_topic.items():
        for name in own:
            if name in DECLARATIONS and not DECLARATIONS[name].per_topic:
                raise SettingsError(f"{name} applies to all topics, so it cannot be set for {topic} alone")
    return {
        topic: {name: _parse(name, value, f"{PER_TOPIC}.{topic}.") for name, value in own.items()}
        for topic, own in per_topic.items()
    }


def _likely_names(name: str, cutoff: float) -> list[str]:
    return get_close_matches(name.lower(), [*DECLARATIONS, PER_TOPIC], n=1, cutoff=cutoff)


def _unknown(shown: str, name: str) -> SettingsError:
    hint = "".join(f"; did you mean {likely}?" for likely in _likely_names(name, 0.6))
    return SettingsError(f"unknown setting {shown!r}{hint}")
