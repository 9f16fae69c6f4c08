"""Headless OpenGL contexts on any EGL device.

moderngl's own EGL back end can neither list devices nor tell whose context is current.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import c_char_p, c_int, c_uint, c_void_p
from functools import cache, partial
from pathlib import Path
from threading import Lock, get_ident
from typing import Any, NamedTuple, TypeVar

from quat_gpu_node.compute.gl import forks, threads
from quat_gpu_node.errors import DeviceError

T = TypeVar("T")
_NONE, _EXTENSIONS, _OPENGL_API, _PLATFORM_DEVICE = 0x3038, 0x3055, 0x30A2, 0x313F
_MAJOR_VERSION, _MINOR_VERSION, _PROFILE, _CORE, _COMPATIBILITY = 0x3098, 0x30FB, 0x30FD, 1, 2
_ON_RESET, _LOSE_CONTEXT = 0x31BD, 0x31BF
_DRAW, _READ = 0x3059, 0x305A
_MAX_DEVICES = 64


class EglDevice(NamedTuple):
    number: int
    handle: int | None
    software: bool


def function(name: str, result: Any, *arguments: Any, blocks: bool = False) -> Callable[..., Any]:
    """An EGL or OpenGL function. One that `blocks` lets other Python threads run meanwhile."""
    address = _library().eglGetProcAddress(name.encode())
    if not address:
        raise DeviceError(f"the driver has no {name}")
    return (ctypes.CFUNCTYPE if blocks else ctypes.PYFUNCTYPE)(result, *arguments)(address)


def devices() -> list[EglDevice]:
    """Every EGL device, hardware first."""
    forks.require_driver_alive()
    handles, count = (c_void_p * _MAX_DEVICES)(), c_int()
    query = function("eglQueryDevicesEXT", c_uint, c_int, c_void_p, c_void_p)
    describe = function("eglQueryDeviceStringEXT", c_char_p, c_void_p, c_int)
    with _environment(_quiet()):
        query(_MAX_DEVICES, handles, ctypes.byref(count))
    found = [
        EglDevice(number, handle, b"EGL_MESA_device_software" in (describe(handle, _EXTENSIONS) or b""))
        for number, handle in enumerate(handles[: count.value])
    ]
    return sorted(found, key=lambda device: device.software)


class Context:
    """An OpenGL 4.3 context, current only during a `call`. It also serves moderngl as its loader.

    With `inline`, llvmpipe runs shaders on the calling thread instead of waking its workers. A `resident`
    context stays current on the thread that made it, and no other thread may use it. `compatibility` asks
    for that profile in place of the core one.
    """

    def __init__(
        self, device: EglDevice, *, inline: bool = False, resident: bool = False, compatibility: bool = False
    ) -> None:
        forks.require_driver_alive()
        forks.note_driver_started()
        self.device, self.inline = device, inline
        # Choosing an API changes the state of a thread, so it is not done on the caller's.
        profile = _COMPATIBILITY if compatibility else _CORE
        display, self._handle, self.reports_resets = threads.start(self._create, profile).result()
        self._make_current = function("eglMakeCurrent", c_uint, *[c_void_p] * 4)
        self._take = partial(self._make_current, display, None, None, c_void_p(self._handle))
        self._leave = partial(self._make_current, display, None, None, None)
        self._current = function("eglGetCurrentContext", c_void_p)
        self._current_display = function("eglGetCurrentDisplay", c_void_p)
        self._current_surface = function("eglGetCurrentSurface", c_void_p, c_int)
        self._lock = Lock()
        self._home_thread = get_ident() if resident else None

    @property
    def is_resident_here(self) -> bool:
        return self._home_thread == get_ident()

    def call(self, work: Callable[..., T], *arguments: object, own_thread: bool = False) -> T:
        """Do the work with this context current, and leave any other as it was."""
        current = self._current()
        if current == self._handle:
            return work(*arguments)
        restore = self._leave
        if current:
            surfaces = self._current_surface(_DRAW), self._current_surface(_READ)
            restore = partial(self._make_current, self._current_display(), *surfaces, current)
        with self._lock:
            try:
                if self._take():
                    return work(*arguments)
                if own_thread:
                    raise _failure("its context is lost")
            finally:
                if current or get_ident() != self._home_thread:
                    restore()
        # EGL refuses a thread on which a GLX context is current.
        return threads.start(partial(self.call, work, *arguments, own_thread=True)).result()

    def _create(self, profile: int) -> tuple[c_void_p, int, bool]:
        """The display, the context, and whether that reports a reset of the GPU."""
        # Mesa keeps a display for each list of attributes and reads its thread count once for each,
        # so an empty list gives one that no other user of EGL shares.
        attributes = (ctypes.c_ssize_t * 1)(_NONE) if self.inline else None
        version = (_MAJOR_VERSION, 4, _MINOR_VERSION, 3, _PROFILE, profile)
        with _environment(_quiet() | ({"LP_NUM_THREADS": "0"} if self.inline else {})):
            get_display = function("eglGetPlatformDisplay", c_void_p, c_uint, c_void_p, c_void_p)
            display = c_void_p(get_display(_PLATFORM_DEVICE, self.device.handle, attributes))
            if not function("eglInitialize", c_uint, *[c_void_p] * 3)(display, None, None):
                raise _failure("its driver does not start; is it installed, and may you open /dev/dri?")
            if not function("eglBindAPI", c_uint, c_uint)(_OPENGL_API):
                raise _failure("it has only OpenGL ES, not desktop OpenGL 4.3")
            create = function("eglCreateContext", c_void_p, *[c_void_p] * 4)
            # Without this request, radeonsi aborts the process after a reset. Some drivers refuse it.
            for on_reset in ((_ON_RESET, _LOSE_CONTEXT), ()):
                wanted = (*version, *on_reset, _NONE)
                if handle := create(display, None, None, (c_int * len(wanted))(*wanted)):
                    return display, handle, bool(on_reset)
        raise _failure("it has no desktop OpenGL 4.3")

    def load_opengl_function(self, name: str) -> int:
        return _library().eglGetProcAddress(name.encode()) or 0

    load = load_opengl_function


@cache
def _library() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL("libEGL.so.1")
    except OSError:
        raise DeviceError("libEGL.so.1 is missing (apt install libegl1 libgl1-mesa-dri)") from None
    library.eglGetProcAddress.restype = c_void_p
    return library


def _failure(cause: str) -> DeviceError:
    # Every other EGL call clears the error, so this function is not looked up through EGL.
    return DeviceError(f"{cause} (EGL error {_library().eglGetError():#x})")


def _quiet() -> dict[str, str]:
    """Settings that keep Mesa from complaining on stderr of what we report or do not need."""
    quiet = {"EGL_LOG_LEVEL": "fatal"}
    cache_folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    writable = os.access(cache_folder if os.access(cache_folder, os.F_OK) else cache_folder.parent, os.W_OK)
    if not writable and "MESA_SHADER_CACHE_DIR" not in os.environ:
        quiet["MESA_SHADER_CACHE_DISABLE"] = "true"
    return {name: value for name, value in quiet.items() if name not in os.environ}


@contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)
