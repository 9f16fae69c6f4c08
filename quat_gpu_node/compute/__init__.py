"""Arrays in, arrays out: the devices that run the maths."""

from quat_gpu_node.compute.choice import Listing, list_devices, open_device
from quat_gpu_node.compute.device import Device, Recipe

__all__ = ["Device", "Listing", "Recipe", "list_devices", "open_device"]
