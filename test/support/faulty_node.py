"""The real node, with the fault that the variable FAULT names injected round its parts."""

import ctypes
import os
import time

from quat_gpu_node.compute.gl_device import GlDevice
from quat_gpu_node.errors import DeviceError
from quat_gpu_node.ros.main import main
from quat_gpu_node.ros.publishing import Publishing

SLOW_RATE = 20
FATAL_QUATERNION = [0.0, 0.6, 0.0, 0.8]


def slow():
    """It can take only `SLOW_RATE` messages a second, so that any machine can flood it."""
    deliver = Publishing.deliver

    def slowly(self, pair, batch):
        time.sleep(len(batch) / SLOW_RATE)
        deliver(self, pair, batch)

    Publishing.deliver = slowly


def no_gl():
    load = ctypes.CDLL.__init__
    ctypes.CDLL.__init__ = lambda self, name, *more, **options: load(
        self, name and name.replace("libEGL", "libAbsent"), *more, **options
    )


def device_dies():
    process = GlDevice.process

    def or_die(self, quat, *more):
        if FATAL_QUATERNION in quat.tolist():
            raise DeviceError("the context was lost")
        return process(self, quat, *more)

    GlDevice.process = or_die


if __name__ == "__main__":
    {"slow": slow, "no_gl": no_gl, "device_dies": device_dies}[os.environ["FAULT"]]()
    raise SystemExit(main())
