"""Running kernels in one OpenGL context, for any thread."""

from __future__ import annotations

import os
from collections.abc import Sequence
from ctypes import c_uint
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec, module_from_spec
from itertools import cycle
from threading import Lock
from typing import Any, NamedTuple

import moderngl
import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.compute.gl import egl, forks, kernels, threads
from quat_gpu_node.compute.gl.buffers import MappedBuffer
from quat_gpu_node.compute.gl.kernels import Kernel, Port
from quat_gpu_node.errors import DeviceError
from quat_gpu_node.plan import Plan, reader, writer

_ALL_BARRIERS = 0xFFFFFFFF
# No result starts with this word: it is neither four rows of flags nor the shaders' NaN.
_UNWRITTEN = -1
_FEW_ROWS = 16
"""Up to this many quaternions are quicker to convert number by number than with NumPy."""
# OpenGL cannot say if doubles are emulated, which takes minutes and gigabytes to compile. But Mesa lists this
# extension only where they are native, and NVIDIA always does. It is part of the compatibility profile.
_NATIVE_DOUBLES = "GL_NV_copy_depth_to_color"


class _Tuning(NamedTuple):
    chunk_rows: int
    """Within the work groups and the storage block size that OpenGL 4.3 guarantees."""
    group_size: int
    lanes: int
    """How many chunks may be in flight, so that one's conversion overlaps another's dispatch."""


_RESIDENT = _Tuning(1 << 12, 4, 1)
_INLINE = _Tuning(1 << 12, 8, 1)
_SOFTWARE = _Tuning(1 << 16, 64, min(4, os.cpu_count() or 1))
_HARDWARE = _Tuning(1 << 17, 64, min(8, os.cpu_count() or 1))
_SMALL_BATCHES = _Tuning(1 << 12, 64, 1)


class _BoundKernel(NamedTuple):
    """A compiled kernel with one lane's buffers."""

    program: int
    inputs: list[MappedBuffer]
    outputs: list[MappedBuffer]


@dataclass
class _Lane:
    """The buffers of one chunk in flight."""

    lock: Lock = field(default_factory=Lock)
    buffers: dict[Port, MappedBuffer] = field(default_factory=dict)
    jobs: dict[Kernel, _BoundKernel] = field(default_factory=dict)


class Runner:
    """A context with its programs and buffers. They hold floats of `dtype`.

    `small_batches` keeps the buffers small, for a node. `max_rows` lowers the rows of one dispatch.
    """

    def __init__(
        self,
        context: egl.Context,
        *,
        dtype: type = np.float32,
        small_batches: bool = False,
        max_rows: int | None = None,
    ) -> None:
        self.dtype = dtype
        self._context = context
        self._gl = self._context.call(self._start_moderngl)
        info = self._context.call(lambda: self._gl.info)
        self.name: str = info["GL_RENDERER"]
        self.version: str = info["GL_VERSION"]
        # Mesa's software device may be another driver, such as WSL's or zink, which works as a GPU's does.
        self._is_llvmpipe = self.name.startswith("llvmpipe")
        self.software = context.device.software or self._is_llvmpipe
        has_doubles = self._is_llvmpipe or _NATIVE_DOUBLES in context.call(lambda: self._gl.extensions)
        if dtype is np.float64 and not has_doubles:
            raise DeviceError(f"{self.name} has no native float64; use it with dtype=np.float32")

        self._is_synchronous = context.inline and self._is_llvmpipe
        self._resident = self._is_synchronous and context.is_resident_here
        if self._is_synchronous:
            tuning = _RESIDENT if self._resident else _INLINE
        elif small_batches:
            tuning = _SMALL_BATCHES
        else:
            tuning = _SOFTWARE if self._is_llvmpipe else _HARDWARE
        self._group_size = tuning.group_size
        self._group_rows = tuning.group_size * kernels.ROWS_PER_INVOCATION
        texels_per_row = kernels.MAX_TEXELS_PER_ROW * (2 if dtype is np.float64 else 1)
        texture_rows = info["GL_MAX_TEXTURE_BUFFER_SIZE"] // texels_per_row
        # Buffers hold whole work groups, so the shaders need no bounds check.
        self._capacity = min(tuning.chunk_rows, texture_rows) // self._group_rows * self._group_rows
        self._chunk_rows = min(self._capacity, max_rows or self._capacity)
        self._lanes = [_Lane() for _ in range(tuning.lanes)]
        self._lanes_in_turn = cycle(self._lanes)
        self._programs: dict[Kernel, moderngl.ComputeShader] = {}
        self._bound: _BoundKernel | None = None
        self._bound_buffers: dict[Port, MappedBuffer] = {}

        # moderngl's own calls would hold the interpreter's lock while a large batch runs.
        self._use_program = egl.function("glUseProgram", None, c_uint)
        # Its three arguments are not declared, as checking them takes longer than passing plain ints.
        self._launch = egl.function("glDispatchCompute", None, blocks=not self._is_synchronous)
        self._barrier = egl.function("glMemoryBarrier", None, c_uint)
        self._finish = egl.function("glFinish", None, blocks=True)
        self._reset_status = egl.function("glGetGraphicsResetStatusARB", c_uint)

    def run(self, kernel: Kernel, count: int, sources: Sequence[Array]) -> list[Array]:
        """The kernel's outputs for `count` rows. An input of one row serves for all."""
        forks.require_driver_alive()
        chunk_rows = self._chunk_rows
        if kernel.inputs[-1] is kernels.IN_LINK:
            chunk_rows = min(chunk_rows, self._capacity // sources[-1].shape[1])
        if not 0 < count <= chunk_rows:
            return self._run_in_chunks(kernel, count, sources, chunk_rows)
        lane, results = self._lanes[0], []
        # A lane gets its buffers at its first use, so the others are left alone until they are needed.
        if lane.lock.locked():
            lane = next(self._lanes_in_turn)
        with lane.lock:
            for out in self._compute(lane, kernel, count, sources):
                results.append((out.first_row if count == 1 else out.array[:count]).copy())
        return results

    def _run_in_chunks(
        self, kernel: Kernel, count: int, sources: Sequence[Array], chunk_rows: int
    ) -> list[Array]:
        results: list[Array] = [
            np.empty((count, *port.shape), port.dtype or self.dtype) for port in kernel.outputs
        ]
        starts = iter(range(0, count, chunk_rows))

        def take_chunks(lane: _Lane) -> None:
            for start in starts:
                size = min(chunk_rows, count - start)
                rows = slice(start, start + size)
                chunk = [source if len(source) == 1 else source[rows] for source in sources]
                with lane.lock:
                    for result, out in zip(results, self._compute(lane, kernel, size, chunk), strict=True):
                        result[rows] = out.array[:size]

        workers = [threads.start(take_chunks, lane) for lane in self._lanes[1 : -(-count // chunk_rows)]]
        take_chunks(self._lanes[0])
        for worker in workers:
            worker.result()
        return results

    def can_record(self, count: int) -> bool:
        """Only where a dispatch needs no lock and no waiting: llvmpipe, on the calling thread.

        `count` is that of the rows, or of their links if they have any.
        """
        return self._is_synchronous and self._context.is_resident_here and count <= self._chunk_rows

    def record(self, plan: Plan, kernel: Kernel, sources: Sequence[Array], *, is_unit: bool) -> list[Array]:
        """Add the last run to a plan. Gives views of the output buffers, which the next run overwrites.

        With `is_unit`, the plan holds only for quaternions of unit length, which any cast to float32 keeps.
        """
        job, (quat, *others) = self._lanes[0].jobs[kernel], sources
        quats, count = job.inputs[0], len(quat)
        for buffer, source in zip(job.inputs[1:], others, strict=True):
            plan.copy(buffer.shaped_like(source), source)
        words, launch = job.outputs[-1].words, self._launch
        groups, one = c_uint(-(-count // self._group_rows)), c_uint(1)
        write, read = writer(quats.array[:count]), reader(quat)
        is_few = is_unit and count <= _FEW_ROWS

        def dispatch() -> None:
            words[0] = _UNWRITTEN
            try:
                write(*read()) if is_few else quats.write(quat, count)
            except OverflowError:
                return
            if job is not self._bound:
                self._bind(job)
            # Without worker threads, llvmpipe has finished when this returns.
            launch(groups, one, one)

        plan.repeat(dispatch)
        return [output.array[:count] for output in job.outputs]

    def _compute(
        self, lane: _Lane, kernel: Kernel, count: int, sources: Sequence[Array]
    ) -> list[MappedBuffer]:
        job = lane.jobs.get(kernel) or self._context.call(self._prepare, lane, kernel)
        for place, buffer in enumerate(job.inputs):
            buffer.write(sources[place], 1 if buffer.port is kernel.shared else count)
        # A lost or refused dispatch raises nothing, and would leave the last batch's results in place.
        words = job.outputs[-1].words
        words[0] = _UNWRITTEN
        self._context.call(self._dispatch, job, -(-count // self._group_rows))
        if words[0] == _UNWRITTEN:
            raise DeviceError(f"a shader did not run ({self._context.call(lambda: self._gl.error)})")
        return job.outputs

    def _dispatch(self, job: _BoundKernel, groups: int) -> None:
        if job is not self._bound:
            self._bind(job)
        self._launch(groups, 1, 1)
        if not self._is_synchronous:
            self._barrier(_ALL_BARRIERS)
            self._finish()
            # A reset may have stopped the shader after its first rows.
            if self._context.reports_resets and self._reset_status():
                raise DeviceError("the GPU was reset")

    def _bind(self, job: _BoundKernel) -> None:
        self._bound = None
        self._use_program(job.program)
        for buffer in job.inputs + job.outputs:
            if self._bound_buffers.get(buffer.port) is not buffer:
                self._bound_buffers[buffer.port] = buffer
                buffer.bind()
        self._bound = job

    def _prepare(self, lane: _Lane, kernel: Kernel) -> _BoundKernel:
        self._bound = None
        self._bound_buffers.clear()
        try:
            if kernel not in self._programs:
                source = kernel.source(
                    self._group_size, self.dtype, software=self._is_llvmpipe, resident=self._resident
                )
                self._programs[kernel] = self._gl.compute_shader(source)
            for port in kernel.inputs + kernel.outputs:
                if port not in lane.buffers:
                    lane.buffers[port] = MappedBuffer(self._gl, port, self._capacity, self.dtype)
        except moderngl.Error as error:
            raise DeviceError(f"{kernel.entry} cannot be prepared: {' '.join(str(error).split())}") from error
        inputs, outputs = (
            [lane.buffers[port] for port in ports] for ports in (kernel.inputs, kernel.outputs)
        )
        job = lane.jobs[kernel] = _BoundKernel(self._programs[kernel].glo, inputs, outputs)
        return job

    def _start_moderngl(self) -> moderngl.Context:
        module = _own_moderngl()
        if tuple(map(int, module.__version__.split(".")[:2])) < (5, 8):
            # Older releases ignore `context`, and would make one of their own.
            raise DeviceError(f"moderngl {module.__version__} is too old (pip install 'moderngl>=5.8')")
        try:
            gl: moderngl.Context = module.create_context(430, standalone=True, context=self._context)
        except Exception as error:  # It raises several kinds, plain Exception among them.
            raise DeviceError(f"moderngl cannot use it: {error}") from error
        if gl.version_code < 440 and "GL_ARB_buffer_storage" not in gl.extensions:
            raise DeviceError("it has no GL_ARB_buffer_storage")
        return gl


@cache
def _own_moderngl() -> Any:
    """A second instance of the module, because each new context replaces what its `get_context` returns."""
    spec: Any = find_spec("moderngl")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
