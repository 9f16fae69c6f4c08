"""Buffers that the shaders and NumPy both see, and the conversion of rows into them."""

from __future__ import annotations

import ctypes
import math
import struct
from ctypes import c_ssize_t, c_uint, c_void_p

import moderngl
import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.compute import tolerances
from quat_gpu_node.compute.gl import egl
from quat_gpu_node.compute.gl.kernels import IN_LINK, INPUTS, Port
from quat_gpu_node.errors import DeviceError

_TEXTURE_BUFFER, _TEXTURE0 = 0x8C2A, 0x84C0
_READ, _WRITE, _PERSISTENT, _COHERENT, _CLIENT_STORAGE = 0x1, 0x2, 0x40, 0x80, 0x200
_TEXEL_FORMATS = {1: 0x822E, 3: 0x8815, 4: 0x8814}  # R32F, RGB32F, RGBA32F
_FLOAT64_TEXEL_FORMATS = {1: 0x8236, 3: 0x8D71, 4: 0x8D70}  # R32UI, RGB32UI, RGBA32UI
_SHORTEST, _LONGEST = 1e-20, 1e20
_pack_quat = struct.Struct("4f").pack_into


class MappedBuffer:
    """A port's buffer, mapped for good as `array`. Making and binding one need the context current."""

    def __init__(self, gl: moderngl.Context, port: Port, rows: int, floats: type) -> None:
        dtype = np.dtype(port.dtype or floats)
        self._is_float64 = dtype == np.float64
        self._takes_packed_quat = port.shape == (4,) and not self._is_float64
        size = rows * math.prod(port.shape) * dtype.itemsize
        access = _WRITE | _PERSISTENT | _COHERENT | (0 if port in INPUTS else _READ)
        self.port = port
        self._buffer = gl.buffer(reserve=size)
        self._texture = c_uint()
        egl.function("glBindBuffer", None, c_uint, c_uint)(_TEXTURE_BUFFER, self._buffer.glo)
        allocate = egl.function("glBufferStorage", None, c_uint, c_ssize_t, c_void_p, c_uint)
        allocate(_TEXTURE_BUFFER, size, None, access | _CLIENT_STORAGE)
        map_range = egl.function("glMapBufferRange", c_void_p, c_uint, c_ssize_t, c_ssize_t, c_uint)
        address = map_range(_TEXTURE_BUFFER, 0, size, access)
        if port in INPUTS:
            self._select_unit = egl.function("glActiveTexture", None, c_uint)
            self._bind_texture = egl.function("glBindTexture", None, c_uint, c_uint)
            egl.function("glGenTextures", None, c_uint, c_void_p)(1, ctypes.byref(self._texture))
            self.bind()
            attach = egl.function("glTexBuffer", None, c_uint, c_uint, c_uint)
            formats = _FLOAT64_TEXEL_FORMATS if self._is_float64 else _TEXEL_FORMATS
            attach(_TEXTURE_BUFFER, formats[port.shape[-1]], self._buffer.glo)
        error = gl.error
        if not address or error != "GL_NO_ERROR":
            raise DeviceError(f"a buffer of {size} bytes cannot be mapped ({error})")
        memory = memoryview((ctypes.c_ubyte * size).from_address(address)).cast("B")
        self.words = memory.cast("i")[self._is_float64 :]
        """From the word that has the first number's exponent."""
        self.array: Array = np.frombuffer(memory, dtype).reshape(rows, *port.shape)
        self.first_row = self.array[:1]

    def bind(self) -> None:
        if self._texture:
            self._select_unit(_TEXTURE0 + self.port.binding)
            self._bind_texture(_TEXTURE_BUFFER, self._texture)
        else:
            self._buffer.bind_to_storage_buffer(self.port.binding)

    def shaped_like(self, source: Array) -> Array:
        """The start of the buffer, as an array of that shape."""
        return self.array.reshape(-1)[: source.size].reshape(source.shape)

    def write(self, source: Array, count: int) -> None:
        """Convert `count` rows, or one for them all, to the buffer's type."""
        if self.port is IN_LINK:
            self.shaped_like(source)[...] = source
            return
        if count == 1 and self._takes_packed_quat:
            # For a lone quaternion, NumPy's checked cast costs several times this.
            x, y, z, w = source.tolist()[0]
            length = math.hypot(x, y, z, w)
            if _SHORTEST < length < _LONGEST or not (x or y or z or w):
                _pack_quat(self.words, 0, x, y, z, w)
                return
        target = self.first_row if count == 1 else self.array[:count]
        if source.itemsize <= target.itemsize:
            target[...] = source
        else:
            _narrow(source, target, self.port.direction_axis)


def _narrow(source: Array, target: Array, direction_axis: int | None) -> None:
    """Cast to a narrower float, keeping the direction of rows whose length is out of its range."""
    try:
        with np.errstate(over="raise", under="raise", invalid="ignore"):
            # Unlike an assignment, a ufunc reports its casts' errors in every NumPy.
            np.positive(source, out=target)
    except FloatingPointError:
        with np.errstate(all="ignore"):
            if direction_axis is not None:
                units, lengths = tolerances.unit(source, direction_axis)
                source = units * np.expand_dims(lengths.clip(_SHORTEST, _LONGEST), direction_axis)
            target[...] = source
