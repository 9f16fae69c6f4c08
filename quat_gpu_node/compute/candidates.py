"""The devices that this machine may have, best first, and how each is opened."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from threading import Thread
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from quat_gpu_node.compute import known_answers
from quat_gpu_node.compute.device import Device
from quat_gpu_node.compute.gl import egl
from quat_gpu_node.errors import DeviceError

if TYPE_CHECKING:
    from quat_gpu_node.compute.gl.device import GlDevice

D = TypeVar("D", bound=Device)
INLINE_ROWS = 4096
"""Up to this many rows, waking llvmpipe's worker threads costs more than they give."""


class Tiers(NamedTuple):
    """An open device. Batches of up to `small_rows` go to `small`; `large` is opened on first use."""

    name: str
    kind: str
    small: Device
    small_rows: int
    large: Callable[[], Device]
    driver: str = ""
    """Its versions of OpenGL and of the driver, if it has one."""


class Candidate(NamedTuple):
    choice: str
    """The value of the `device` setting that picks it."""
    kind: str
    open: Callable[[], Tiers]
    """Opens the device, or raises `DeviceError` with the reason."""

    @property
    def label(self) -> str:
        return self.kind if self.choice == self.kind else f"EGL device {self.choice} ({self.kind})"


def candidates(choice: str, home: Thread | None = None, dtype: type = np.float32) -> list[Candidate]:
    """The devices that a value of `device` allows. A missing kind has an entry that fails to open.

    With a `home`, llvmpipe's device for small batches belongs to that thread.
    """
    scipy = Candidate("cpu", "cpu", partial(_open_scipy, dtype))
    if choice == "cpu":
        return [scipy]
    found = [*_gl_candidates(home, dtype), scipy]
    chosen = [each for each in found if choice in ("auto", each.kind, each.choice)]
    if not chosen:
        known = ", ".join(each.choice for each in found)
        raise DeviceError(f"there is no device {choice}; the choices here are {known}")
    return chosen


def _gl_candidates(home: Thread | None, dtype: type) -> Iterator[Candidate]:
    missing = {
        "gpu": "EGL lists no hardware GPU",
        "software": "EGL does not list Mesa's llvmpipe (apt install libegl-mesa0 libgl1-mesa-dri)",
    }
    try:
        devices = egl.devices()
    except DeviceError as error:
        devices, missing = [], dict.fromkeys(missing, str(error))
    for kind, reason in missing.items():
        of_kind = [device for device in devices if device.software == (kind == "software")]
        for device in of_kind:
            yield Candidate(str(device.number), kind, partial(_open_egl, device, home, dtype))
        if not of_kind:
            yield Candidate(kind, kind, partial(_refuse, reason))


def _refuse(reason: str) -> Tiers:
    raise DeviceError(reason)


def _open_egl(device: egl.EglDevice, home: Thread | None, dtype: type) -> Tiers:
    first = _open_gl(device, device.software, home, dtype)
    if first.kind == "software" and not device.software:
        raise DeviceError(f"it has no hardware driver, only {first.name}")
    # A node does without llvmpipe's workers, whose context would have to compile every shader again.
    small_rows = sys.maxsize if home else INLINE_ROWS
    large = partial(_open_gl, device, False, home, dtype)
    return Tiers(first.name, first.kind, first, small_rows, large, first.driver)


@cache
def _open_gl(device: egl.EglDevice, inline: bool, home: Thread | None, dtype: type) -> GlDevice:
    try:
        from quat_gpu_node.compute.gl.device import GlDevice
        from quat_gpu_node.compute.gl.runner import Runner
    except Exception as error:  # A broken install can raise anything.
        raise DeviceError(f"moderngl does not load: {error} (pip install 'moderngl>=5.8')") from error
    for_node = home is not None
    # Only the compatibility profile shows whether doubles are native.
    context = egl.Context(
        device, inline=inline, resident=inline and for_node, compatibility=dtype is np.float64
    )
    return _checked(GlDevice(Runner(context, dtype=dtype, small_batches=for_node), few_variants=for_node))


def _open_scipy(dtype: type) -> Tiers:
    try:
        from quat_gpu_node.compute.scipy_device import ScipyDevice
    except ImportError as error:
        raise DeviceError(f"{error} (pip install scipy)") from error
    device = _checked(ScipyDevice(dtype))
    return Tiers(device.name, device.kind, device, 0, lambda: device)


def _checked(device: D) -> D:
    known_answers.check(device)
    return device
