"""A node's parameter file, read as ROS reads it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from quat_gpu_node.errors import SettingsError
from quat_gpu_node.settings.declarations import DECLARATIONS, NODE_NAME, Settings
from quat_gpu_node.settings.parsing import PER_TOPIC, from_keywords, keywords_of_parameters

_PARAMETERS = "ros__parameters"
_WILDCARDS = {"**": r"(/\w+)*", "*": r"/\w+"}
_SWITCHES = {
    spelling: value
    for value, words in ((True, "y yes true on"), (False, "n no false off"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}

Section = tuple[str, dict[str, object]]
"""A pattern of node names, and its parameters under dotted names."""


def from_parameter_file(
    path: Path, node: str | None, overrides: Mapping[str, object]
) -> tuple[Settings, str]:
    """The settings that the file gives to `node`, with `overrides` laid over them, and the node's namespace.

    Without `node`, it is the one quat_gpu_node that the file speaks of.
    """
    try:
        sections = sections_of(path)
        node = "/" + node.strip("/") if node else _only_node([pattern for pattern, _ in sections])
        keywords = _keywords(sections, node)
        from_keywords(keywords)
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from None
    own_overrides = from_keywords(overrides).per_topic
    per_topic = {topic: _without(own, overrides) for topic, own in keywords.get(PER_TOPIC, {}).items()}
    for topic, own in own_overrides.items():
        per_topic[topic] = {**per_topic.pop(topic, {}), **own}
    return from_keywords({**keywords, **overrides, PER_TOPIC: per_topic}), node.rpartition("/")[0]


def check_sections(paths: Sequence[Path], node: str) -> str:
    """Raise if ROS would silently skip a section that was meant for `node`, which is a full name.

    Returns a warning if the files are wholly about other nodes, and otherwise an empty string.
    """
    patterns: list[str] = []
    for path in paths:
        try:
            patterns += [pattern for pattern, _ in sections_of(path)]
        except SettingsError as error:
            raise SettingsError(f"{path}: {error}") from None
    name, files = node.rpartition("/")[2], ", ".join(map(str, paths))
    applying = [pattern for pattern in patterns if matches(pattern, node)]
    if f"/{name}" in patterns and not any(pattern.endswith(f"/{name}") for pattern in applying):
        raise SettingsError(
            f"no section of {files} applies to {node} by name: "
            f"'{name}:' is only for a node without a namespace, so write '/**/{name}:'"
        )
    if applying or not paths:
        return ""
    others = ", ".join(dict.fromkeys(patterns)) or "no node"
    problem = f"no section of {files} applies to {node}: there are parameters for {others}"
    if any(pattern.endswith((f"/{name}", f"/{NODE_NAME}")) for pattern in patterns):
        raise SettingsError(f"{problem}; put yours under '{node}:'")
    return problem


def sections_of(path: Path) -> list[Section]:
    try:
        # Nodes, not objects: ROS types its scalars by rules of its own.
        documents = list(yaml.compose_all(path.read_bytes(), yaml.BaseLoader))
        return [section for document in documents for section in _sections_under(document, "")]
    except OSError as error:
        raise SettingsError(error.strerror) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise SettingsError(f"line {line} is not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise SettingsError(f"it is not YAML in UTF-8: {str(error).splitlines()[0]}") from None


def _sections_under(tree: yaml.Node, pattern: str) -> Iterator[Section]:
    if not isinstance(tree, yaml.MappingNode):
        if tree.value:
            raise _at(
                tree, f"is not under a node's name and {_PARAMETERS}, as in '/**: {{{_PARAMETERS}: ...}}'"
            )
        return
    for name, value in _entries(tree):
        if name != _PARAMETERS:
            yield from _sections_under(value, f"{pattern}/{name.strip('/')}".rstrip("/"))
        elif not pattern or (value.value and not isinstance(value, yaml.MappingNode)):
            raise _at(value, f"needs a node's name above {_PARAMETERS}, and 'name: value' lines below it")
        else:
            yield pattern, dict(_flatten(value, ""))


def _flatten(tree: yaml.Node, name: str) -> Iterator[tuple[str, object]]:
    if isinstance(tree, yaml.MappingNode):
        for key, value in _entries(tree):
            yield from _flatten(value, f"{name}.{key}" if name else key)
    elif isinstance(tree, yaml.SequenceNode):
        yield name, [_scalar(item) for item in tree.value]
    elif name:
        yield name, _scalar(tree)


def _entries(tree: yaml.MappingNode) -> Iterator[tuple[str, yaml.Node]]:
    for key, value in tree.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _at(key, "has a name that is not text")
        if value.start_mark.index < key.start_mark.index:
            raise _at(key, "uses a YAML alias, which ROS does not accept")
        yield key.value, value


def _scalar(item: yaml.Node) -> object:
    if not isinstance(item, yaml.ScalarNode):
        raise _at(item, "has a list that contains another list or a mapping, which ROS does not accept")
    text: str = item.value
    if item.style:
        return text
    # C's strtol and strtod, so 1e-3 is a number and 010 is eight.
    for pattern, base in (("0[0-7]*", 8), ("[1-9][0-9]{0,17}", 10), ("0[xX][0-9a-fA-F]+", 16)):
        if re.fullmatch(f"[-+]?{pattern}", text):
            return int(text, base)
    if re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text):
        return float(text)
    if re.fullmatch(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)", text):
        return float(text.replace(".", ""))
    return _SWITCHES.get(text, text) if text else None


def _only_node(patterns: list[str]) -> str:
    """The full name of our node, with as much of a namespace as the file shows."""
    named = {pattern for pattern in patterns if pattern.endswith(f"/{NODE_NAME}")}
    wild = {pattern for pattern in patterns if pattern.endswith("*")}
    for candidates in (named, wild):
        folders = {pattern.rpartition("/")[0] for pattern in candidates}
        namespaces = sorted(folder for folder in folders if "*" not in folder)
        if candidates is wild:
            namespaces = [folder for folder in namespaces if folder]
        if len(namespaces) > 1:
            nodes = ", ".join(f"{namespace}/{NODE_NAME}" for namespace in namespaces)
            raise SettingsError(f"it has settings for {nodes}; choose one with --params-node")
        if namespaces:
            return f"{namespaces[0]}/{NODE_NAME}"
        for pattern in named:
            if not matches(pattern, f"/{NODE_NAME}"):
                raise SettingsError(f"{pattern} needs a namespace; give the node's name with --params-node")
    return f"/{NODE_NAME}"


def matches(pattern: str, node: str) -> bool:
    parts = (_WILDCARDS.get(part, re.escape(f"/{part}")) for part in pattern.split("/")[1:])
    return re.fullmatch("".join(parts), node) is not None


def _keywords(sections: list[Section], node: str) -> dict[str, Any]:
    ours = [parameters for pattern, parameters in sections if matches(pattern, node)]
    if not ours:
        others = ", ".join(dict.fromkeys(pattern for pattern, _ in sections))
        hint = f", only for {others}; name the node with --params-node" if others else ""
        raise SettingsError(f"it has no {_PARAMETERS} for {node}{hint}")
    # As in ROS, the later section wins.
    keywords = keywords_of_parameters({name: value for section in ours for name, value in section.items()})
    node_only = {name: None for name, declaration in DECLARATIONS.items() if not declaration.offline}
    per_topic = {topic: _without(own, node_only) for topic, own in keywords.get(PER_TOPIC, {}).items()}
    return {**_without(keywords, node_only), PER_TOPIC: per_topic}


def _without(keywords: Mapping[str, object], names: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in keywords.items() if name not in names}


def _at(item: yaml.Node, problem: str) -> SettingsError:
    return SettingsError(f"line {item.start_mark.line + 1} {problem}")
