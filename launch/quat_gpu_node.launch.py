"""Starts the node. Each setting is an argument: list them with `--show-args`."""

import sys
from pathlib import Path, PurePosixPath

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, GroupAction, OpaqueFunction
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import ExecutableInPackage

from quat_gpu_node.errors import SettingsError
from quat_gpu_node.settings import DECLARATIONS, from_keywords, from_parameters
from quat_gpu_node.settings.parameter_file import check_sections
from quat_gpu_node.settings.text import from_text

NODE_SETTINGS = [declaration for declaration in DECLARATIONS.values() if declaration.node]
# An argument left at this is not passed on, so the parameter file's value holds.
NOT_GIVEN = ""
NAME = "quat_gpu_node"
SWITCH = {"true": True, "false": False}
NAMESPACED_TF = [("/tf", "tf"), ("/tf_static", "tf_static")]
RESPAWN_DELAY_S = 2.0


def generate_launch_description():
    def argument(name, description, default=NOT_GIVEN):
        return DeclareLaunchArgument(name, default_value=default, description=description)

    # The group keeps these arguments, and their defaults, from a file that includes this one.
    group = GroupAction(
        [
            *(argument(setting.name, describe(setting)) for setting in NODE_SETTINGS),
            argument("params_file", "A parameter file. Launch arguments override its values."),
            argument("namespace", "The node's namespace. The node discovers topics only inside it."),
            argument("name", "The node's name. The output topics start with it.", NAME),
            argument("namespaced_tf", "Read tf and tf_static in the namespace, as Nav2 does: true or false."),
            argument("remappings", "Rules such as imu/data:=/xsens/imu, separated by commas."),
            argument("respawn", "Start the node again if it exits: true or false."),
            argument("log_level", "debug, info, warn, error or fatal. Default: info"),
            argument("use_sim_time", "Use the time from /clock: true or false."),
            argument("monitor", "Also start the live web page: true or false."),
            argument("monitor_host", "The address of the page. By default, only this computer can open it."),
            argument("monitor_port", "The port of the page. Default: 8390"),
            OpaqueFunction(function=start_node),
        ]
    )
    return LaunchDescription([group])


def describe(setting):
    default = list(setting.default) if isinstance(setting.default, tuple) else setting.default
    return f"{setting.help} Value: {setting.value.expected}. Default, unless params_file sets it: {default!r}"


def start_node(context):
    given = {name: text for name, text in context.launch_configurations.items() if text != NOT_GIVEN}
    values = {s.name: from_text(s.value, given[s.name]) for s in NODE_SETTINGS if s.name in given}
    if not is_included():
        from_parameters({name: text for name, text in given.items() if name not in DECLARATIONS})
    settings = from_keywords(values)
    overrides = {name: as_parameter(getattr(settings, name)) for name in values}

    if "use_sim_time" in given:
        overrides["use_sim_time"] = is_on(given, "use_sim_time")
    files = [parameter_file(given)] if "params_file" in given else []

    node = Node(
        package="quat_gpu_node",
        executable="quat_gpu_node",
        name=given.get("name", NAME),
        namespace=given.get("namespace", ""),
        parameters=[*files, overrides] if overrides else files,
        remappings=remappings(given),
        ros_arguments=["--log-level", given["log_level"]] if "log_level" in given else None,
        respawn=is_on(given, "respawn"),
        respawn_delay=RESPAWN_DELAY_S,
        output="screen",
    )
    return [node, monitor(given)] if is_on(given, "monitor") else [node]


def is_included():
    """If so, this file also sees the including file's arguments, which may be meant for other nodes."""
    return all(Path(word).name != Path(__file__).name for word in sys.argv)


def full_name(given):
    # An including file's PushRosNamespace holds for a namespace that is not absolute.
    parts = given.get("ros_namespace", ""), given.get("namespace", ""), given.get("name", NAME)
    return str(PurePosixPath("/", *parts))


def parameter_file(given):
    file = Path(given["params_file"]).expanduser()
    # launch_ros would start the node without the file.
    if not file.is_file():
        raise SettingsError(f"params_file {given['params_file']!r} is not a file")
    if problem := check_sections([file], full_name(given)):
        if not is_included():
            raise SettingsError(problem)
        get_logger(NAME).warning(problem)
    return file


def remappings(given):
    text = given.get("remappings", "").strip("[]")
    rules = [tuple(rule.strip().split(":=")) for rule in text.split(",") if rule.strip()]
    if not all(len(rule) == 2 and all(rule) for rule in rules):
        raise SettingsError(f"remappings must be rules such as from:=to, separated by commas, not {text!r}")
    return rules + NAMESPACED_TF if is_on(given, "namespaced_tf") else rules


def monitor(given):
    options = [f"--{key}={given[f'monitor_{key}']}" for key in ("host", "port") if f"monitor_{key}" in given]
    program = ExecutableInPackage("quat-gpu", "quat_gpu_node")
    return ExecuteProcess(
        cmd=[program, "monitor", f"--node={full_name(given)}", *options], name="monitor", output="screen"
    )


def is_on(given, name):
    text = given.get(name, "false")
    if text.lower() not in SWITCH:
        raise SettingsError(f"{name} must be true or false, not {text!r}")
    return SWITCH[text.lower()]


def as_parameter(value):
    # ROS cannot type an empty list, so [""] stands for one.
    return ParameterValue(list(value) or [""] if isinstance(value, tuple) else value)
