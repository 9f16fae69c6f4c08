"""The settings as ROS parameters.

Unknown parameters that resemble no setting are logged and ignored. `ros2 param load` sets one parameter at
a time and fails on read-only ones, so `target_frame` must be cleared before `mount_rpy_deg` is set.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from quat_gpu_node.errors import SettingsError
from quat_gpu_node.frame_pairs import frames_of_pair
from quat_gpu_node.health.catalog import of_unknown_codes
from quat_gpu_node.ros import qos_overrides
from quat_gpu_node.ros.rclpy_private import parameter_overrides
from quat_gpu_node.settings import DECLARATIONS, Declaration, Settings, from_keywords, from_parameters
from quat_gpu_node.settings.parsing import PER_TOPIC, is_setting
from quat_gpu_node.settings.values import NO_TEXT


class Parameters:
    """Declares every setting, and checks each change as a whole before the node sees it."""

    def __init__(self, node: Node) -> None:
        self._node = node
        given = parameter_overrides(node)
        self._values: dict[str, object] = {
            name: [] if value is None else value for name, value in given.items()
        }
        self.settings = self._checked(self._values)
        for name, value in qos_overrides.checked_overrides(node).items():
            node.declare_parameter(name, value, ParameterDescriptor(read_only=True))
        # Not refused, as a file for all nodes holds the parameters of others too.
        if unknown := [name for name in given if not (is_setting(name) or node.has_parameter(name))]:
            node.get_logger().warning(f"Unknown parameters are ignored: {', '.join(sorted(unknown))}")
        for note in of_unknown_codes(self.settings.ignored_codes()):
            node.get_logger().info(note)
        names = [name for name, declaration in DECLARATIONS.items() if declaration.node]
        for name in (*names, *(name for name in given if name.startswith(PER_TOPIC + "."))):
            declaration = _declaration_of(name)
            assert declaration
            default = declaration.default
            value = given.get(name)
            if value is None:
                # An empty list has no type that a dumped parameter file could be loaded with.
                value = list(default or [""]) if isinstance(default, tuple) else default
            node.declare_parameter(
                name, NO_TEXT if value == "" else value, _descriptor(declaration), ignore_override=True
            )

    def on_change(self, apply: Callable[[Settings], None]) -> None:
        """Pass valid changes to `apply`, which may still refuse one by raising `SettingsError`."""

        def check(parameters: list[Parameter]) -> SetParametersResult:
            try:
                self._change({parameter.name: parameter.value for parameter in parameters}, apply)
            except SettingsError as error:
                return SetParametersResult(successful=False, reason=str(error))
            return SetParametersResult(successful=True)

        self._node.add_on_set_parameters_callback(check)

    def _change(self, changes: dict[str, object], apply: Callable[[Settings], None]) -> None:
        for name, value in changes.items():
            declaration = _declaration_of(name)
            if (declaration and not declaration.changes_live) or name.startswith(qos_overrides.PREFIX):
                raise SettingsError(f"{name} can be set only at start-up")
            if not (declaration or name.startswith(PER_TOPIC) or self._node.has_parameter(name)):
                from_keywords({name: value})
        values = {name: value for name, value in {**self._values, **changes}.items() if value is not None}
        apply(self._checked(values))
        self._values = values

    def _checked(self, values: dict[str, object]) -> Settings:
        as_spelt = from_parameters(values)
        settings = in_full(self._node, as_spelt)
        self._require_one_spelling(as_spelt)
        # Not refused, as one file may serve runs with different topics.
        if settings.topics and (
            unread := settings.per_topic.keys() - {*settings.topics, *settings.reference_topics()}
        ):
            names = ", ".join(sorted(unread))
            self._node.get_logger().warning(f"per_topic has settings for {names}, which is not in topics")
        return settings

    def _require_one_spelling(self, settings: Settings) -> None:
        """Refuse a topic under two names, such as `imu` and `/imu`. Parameters have no order to choose by."""
        spellings: dict[tuple[str, str], str] = {}
        for topic, own in settings.per_topic.items():
            for name in own:
                if (first := spellings.setdefault((_full_name(self._node, topic), name), topic)) != topic:
                    raise SettingsError(
                        f"{PER_TOPIC}.{topic}.{name} and {PER_TOPIC}.{first}.{name} are one setting; use one"
                    )


def in_full(node: Node, settings: Settings) -> Settings:
    """The settings as they hold for this node, with its namespace and remappings applied."""
    settings = settings.with_full_names(partial(_full_name, node))
    settings.require_named_sensors()
    return settings


def _full_name(node: Node, topic: str) -> str:
    try:
        return topic if frames_of_pair(topic) else str(node.resolve_topic_name(topic))
    except RuntimeError:
        raise SettingsError(f"{topic!r} is not a valid topic name") from None


def _declaration_of(parameter: str) -> Declaration | None:
    return DECLARATIONS.get(parameter.rpartition(".")[2] if parameter.startswith(PER_TOPIC) else parameter)


def _descriptor(declaration: Declaration) -> ParameterDescriptor:
    return ParameterDescriptor(
        description=declaration.help,
        additional_constraints=f"Must be {declaration.value.expected}.",
        read_only=not declaration.changes_live,
        # ROS reads 90 and 90.0 as different types; both are right here.
        dynamic_typing=True,
    )
