"""Arrays in, arrays out: the devices that run the maths."""

from quat_gpu_node.compute.device import Device, Recipe
from quat_gpu_node.compute.fallback import FallbackDevice, Listing, float_type, list_devices, open_device

__all__ = ["Device", "FallbackDevice", "Listing", "Recipe", "float_type", "list_devices", "open_device"]
