"""Work for a process that has one of Mesa's GPU drivers. usage: python -m support.on_driver FUNCTION

It prints the function's findings as JSON. Under a drm-shim, a driver compiles and submits but runs nothing.
"""

import ctypes
import errno
import json
import mmap
import os
import re
import sys
import threading
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from support import variants
from support.rotations import polar_quats, random_quats, rebuilt_error

import quat_gpu_node as qg
from quat_gpu_node.batch import Want
from quat_gpu_node.compute import Recipe, known_answers
from quat_gpu_node.compute.gl import buffers, egl, runner
from quat_gpu_node.compute.gl.runner import Runner

ZINK = {"MESA_LOADER_DRIVER_OVERRIDE": "zink", "LIBGL_ALWAYS_SOFTWARE": "1"}
AMDGPU_SUBMIT = 0x6444  # The type and number of DRM_IOCTL_AMDGPU_CS.


def record_calls(owner, name):
    """A list that gets the arguments of each call of a method."""
    calls, method = [], getattr(owner, name)
    setattr(owner, name, lambda *given, **more: (calls.append(given), method(*given, **more))[1])
    return calls


def angle_error(device, quats):
    return float(rebuilt_error(device.process(quats, (Recipe(),), Want.RPY).rpy, Rotation.from_quat(quats)))


def compile_variants():
    """All in float32, and the covering ones in float64. Some drivers compile only at the dispatch."""
    compiled = {}
    for dtype, chosen in ((np.float32, variants.ALL), (np.float64, variants.COVERING)):
        try:
            gpu = Runner(egl.Context(egl.devices()[0], compatibility=dtype is np.float64), dtype=dtype)
        except qg.DeviceError:
            continue
        # freedreno's shim leaves the count of resets unwritten, so the driver reads garbage.
        gpu._context.reports_resets = False
        outcomes = compiled[dtype.__name__] = []
        for kernel in chosen:
            try:
                gpu.run(kernel, 1, [np.ones((1, *port.shape)) for port in kernel.inputs])
            except qg.DeviceError as error:
                outcomes.append(str(error))
            # So that the peak memory is that of the worst variant, not of them all.
            if kernel in gpu._programs:
                gpu._context.call(gpu._programs[kernel].release)
    return {"name": gpu.name, "outcomes": compiled}


def rotate_a_list():
    rotated = qg.rotate([0, 0, 1, 1], [1, 0, 0])
    device = qg.open_device(dtype=np.float64)
    return {"rotated": rotated.tolist(), "kind": device.kind, "notes": device.notes}


def fail_submits():
    """Make amdgpu's submit fail as it does after a reset, by replacing the driver's pointers to `ioctl`."""
    libc = ctypes.CDLL(None, use_errno=True)
    prototype = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_ulong, ctypes.c_void_p, use_errno=True)
    real = ctypes.cast(libc.ioctl, ctypes.c_void_p).value

    @prototype
    def ioctl(descriptor, request, argument):
        if request & 0xFFFF != AMDGPU_SUBMIT:
            return prototype(real)(descriptor, request, argument)
        ctypes.set_errno(errno.ECANCELED)
        return -1

    # The driver still calls it while Python exits.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(ioctl))
    maps = Path("/proc/self/maps").read_text()
    for span in re.findall(r"^(\w+)-(\w+) r.-p .*/lib(?:drm|gallium)", maps, re.MULTILINE):
        start, end = (int(address, 16) for address in span)
        words = np.ctypeslib.as_array((ctypes.c_uint64 * ((end - start) // 8)).from_address(start))
        if real in words:
            libc.mprotect(ctypes.c_void_p(start), end - start, mmap.PROT_READ | mmap.PROT_WRITE)
            words[words == real] = ctypes.cast(ioctl, ctypes.c_void_p).value


def reset_in_a_batch():
    """The GPU seems to work, and is reset when it has written the start of its results."""
    known_answers.check = known_answers.check_kernel = lambda *given: None
    dispatch = Runner._dispatch

    def write_first_word(self, job, groups):
        job.outputs[-1].words[0] = 0
        dispatch(self, job, groups)

    Runner._dispatch = write_first_word
    device, quats = qg.open_device(), random_quats(10_000)
    device.process(quats, (Recipe(),), Want.RPY)
    before = device.kind
    fail_submits()
    return {"error": angle_error(device, quats), "kinds": [before, device.kind], "notes": device.notes}


def list_zink_as_a_gpu():
    """Make this a machine of eight cores, on which zink is a GPU beside llvmpipe."""
    software, create = egl.devices()[-1], egl.Context._create

    def create_on_zink(self, *given):
        with egl._environment({} if self.device.software else ZINK):
            return create(self, *given)

    egl.Context._create = create_on_zink
    egl.devices = lambda: [software._replace(number=9, software=False), software]
    runner._HARDWARE = runner._HARDWARE._replace(lanes=8)


def arrays_on_zink():
    list_zink_as_a_gpu()
    quats, errors = np.concatenate([random_quats(280_000), polar_quats(20_000)]), {}
    for dtype in (np.float32, np.float64):
        errors[dtype.__name__] = angle_error(qg.open_device("gpu", dtype=dtype), quats)
    gpu = qg.open_device("gpu")._tiers.small
    for kernel in variants.COVERING:
        known_answers.check_kernel(kernel, gpu._runner.run)
    return {"name": gpu.name, "errors": errors}


def node_on_zink():
    """The node's use of a GPU, with llvmpipe's context current on its thread."""
    list_zink_as_a_gpu()
    made = record_calls(buffers.MappedBuffer, "bind")
    device = qg.open_device("auto", resident=True)
    list(device.warm_up())
    current = egl.function("eglGetCurrentContext", ctypes.c_void_p)
    resident, quats = current(), random_quats(5000)
    threads, dispatches = record_calls(threading.Thread, "start"), record_calls(Runner, "_dispatch")
    errors = [angle_error(device, quats[:rows]) for rows in (5000, 1) * 25]
    return {
        "kind": device.kind,
        "error": max(errors),
        "threads": len(threads),
        "gpu_dispatches": sum(not each.software for each, *_ in dispatches),
        "stays_resident": bool(resident) and current() == resident,
        "buffer_mb": sum(buffer.array.nbytes for (buffer,) in set(made)) / 1e6,
    }


def zink_as_software():
    os.environ.update(ZINK)
    devices = [qg.open_device("software", resident=resident) for resident in (False, True)]
    errors = [angle_error(device, random_quats(rows)) for device in devices for rows in (1, 5000)]
    return {"name": devices[0].name, "error": max(errors)}


if __name__ == "__main__":
    findings = globals()[sys.argv[1]]()
    # Unlike getrusage's peak, this one is not inherited from the parent.
    peak_kb = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    print(json.dumps(findings | {"peak_mb": int(peak_kb) / 1000}))
