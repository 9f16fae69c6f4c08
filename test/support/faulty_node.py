"""The real node, with the fault that the variable FAULT names injected round its parts."""

import ctypes
import os
import struct
import sys
import time

from quat_gpu_node.compute.gl import egl
from quat_gpu_node.compute.gl.runner import Runner
from quat_gpu_node.health.thresholds import LIMITS
from quat_gpu_node.pipeline.topic import Topic
from quat_gpu_node.ros.node import discovery
from quat_gpu_node.ros.node.main import main

SLOW_RATE = 20
FATAL_QUATERNION = [0.0, 0.6, 0.0, 0.8]


def slow():
    """It can take only `SLOW_RATE` messages a second, so that any machine can flood it."""
    receive = Topic.receive

    def slowly(self, messages, log_time_ns):
        time.sleep(len(messages) / SLOW_RATE)
        receive(self, messages, log_time_ns)

    Topic.receive = slowly


def forgetful():
    """It forgets a topic after 2 s, not a minute, and keeps only three that are absent."""
    discovery.FORGET_AFTER_NS, discovery.MOST_ABSENT = 2 * 10**9, 3


def impatient():
    """It waits only 3 s for the rest of the robot to start."""
    object.__setattr__(LIMITS, "startup_s", 3.0)


def crashes():
    """One quaternion raises an exception that nothing catches."""
    receive = Topic.receive

    def or_crash(self, messages, log_time_ns):
        if any(struct.pack("<4d", *FATAL_QUATERNION) in message for message in messages):
            sys.excepthook = lambda *_: None
            raise RuntimeError("injected")
        receive(self, messages, log_time_ns)

    Topic.receive = or_crash


def compiles_aloud():
    prepare = Runner._prepare

    def aloud(self, lane, kernel):
        print("compiling", kernel.entry, flush=True)
        return prepare(self, lane, kernel)

    Runner._prepare = aloud


def no_gl():
    load = ctypes.CDLL.__init__
    ctypes.CDLL.__init__ = lambda self, name, *more, **options: load(
        self, name and name.replace("libEGL", "libAbsent"), *more, **options
    )


def device_dies():
    """From one quaternion on, a dispatch does nothing and says nothing, as when a context is lost."""
    function, lost = egl.function, []

    def losing(name, *more, **options):
        real = function(name, *more, **options)
        return (lambda *groups: lost or real(*groups)) if name == "glDispatchCompute" else real

    receive = Topic.receive

    def or_lose(self, messages, log_time_ns):
        lost.extend(message for message in messages if struct.pack("<4d", *FATAL_QUATERNION) in message)
        receive(self, messages, log_time_ns)

    egl.function, Topic.receive = losing, or_lose


if __name__ == "__main__":
    globals()[os.environ["FAULT"]]()
    raise SystemExit(main())
