"""The node, where tf2_msgs and px4_msgs cannot be installed.

A serialized message crosses DDS untouched, so their real bytes can travel under a type that is installed.
"""

from importlib.util import find_spec

from std_msgs.msg import Int8MultiArray, UInt8MultiArray
from support import messages

from quat_gpu_node.ros import definitions
from quat_gpu_node.ros.node.main import main

PX4_CARRIER = Int8MultiArray
TF_CARRIER = definitions.load(messages.TF)[0] if find_spec("tf2_msgs") else UInt8MultiArray
_BORROWED = {
    messages.TF: (TF_CARRIER, messages.TF),
    "std_msgs/msg/UInt8MultiArray": (TF_CARRIER, messages.TF),
    "std_msgs/msg/Int8MultiArray": (PX4_CARRIER, messages.PX4_ATTITUDE),
}

_installed = definitions.load


def load(type_name):
    if type_name not in _BORROWED:
        return _installed(type_name)
    carrier, real_name = _BORROWED[type_name]
    return carrier, messages.definition(real_name)


if __name__ == "__main__":
    definitions.load = load
    raise SystemExit(main())
