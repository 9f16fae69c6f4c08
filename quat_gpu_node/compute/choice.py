"""Choosing a device."""

from __future__ import annotations

from functools import cache

from quat_gpu_node.compute.device import Device


@cache
def open_device(choice: str = "auto") -> Device:
    """The device for a value of the `device` setting."""
    from quat_gpu_node.compute.scipy_device import ScipyDevice

    return ScipyDevice()
