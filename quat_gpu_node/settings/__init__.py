"""Every setting, declared once for the node, the command line, Python and the reference page."""

from quat_gpu_node.settings.declarations import (
    DECLARATIONS,
    NODE_NAME,
    REFERENCE_SETTINGS,
    Declaration,
    Settings,
)
from quat_gpu_node.settings.parsing import from_keywords, from_parameters

__all__ = [
    "DECLARATIONS",
    "NODE_NAME",
    "REFERENCE_SETTINGS",
    "Declaration",
    "Settings",
    "from_keywords",
    "from_parameters",
]
