"""A fork leaves an OpenGL driver's threads behind, so a child must never wait for them."""

from __future__ import annotations

import ctypes
import os

from quat_gpu_node.errors import DeviceError

_started = False
_orphaned = False


def note_driver_started() -> None:
    global _started
    if not _started:
        _started = True
        os.register_at_fork(after_in_child=_disown_driver)


def require_driver_alive() -> None:
    if _orphaned:
        raise DeviceError("OpenGL does not survive a fork; start processes with multiprocessing's 'spawn'")


def _disown_driver() -> None:
    global _orphaned
    _orphaned = True
    # Mesa's exit handler joins its threads, whose handles glibc gives to the child's new ones. So once
    # Python has finished, flush and leave before the parent's C handlers. The last one added runs first.
    libc = ctypes.CDLL(None)
    if hasattr(libc, "on_exit"):
        libc.on_exit(libc._exit, None)
        libc.on_exit(libc.fcloseall, None)
