"""Starting a module as a fork of a Python that has already imported the node.

Under QEMU those imports take five of the seven seconds that a node needs to start. A fork ends without
Python's own shutdown, so tests of a clean exit start a new Python instead.
"""

import multiprocessing
import os
import runpy
import signal
import subprocess
import sys

PYTHON = os.environ.get("QUAT_GPU_PYTHON", sys.executable)
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_executable(PYTHON)
_CONTEXT.set_forkserver_preload(
    [
        *(f"quat_gpu_node.ros.node.{name}" for name in ("arguments", "loop", "parameters", "services")),
        *("quat_gpu_node.compute.gl.device", "moderngl", "nav_msgs.msg", "sensor_msgs.msg"),
        *("quat_gpu_node.compute.scipy_device", "quat_gpu_node.readers.bags.definitions"),
    ]
)


class Fork:
    """Runs `python -m MODULE ARGUMENT...` in the folder of its log. It has the methods of a `Popen`."""

    def __init__(self, module, arguments, log, env):
        log.touch()
        self._process = _CONTEXT.Process(target=_run, args=(module, arguments, log, env))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, seconds):
        self._process.join(seconds)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(f"process {self.pid}", seconds)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _run(module, arguments, log, env):
    with log.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    os.chdir(log.parent)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[1:] = arguments
    runpy.run_module(module, run_name="__main__", alter_sys=True)
