"""Living in someone else's process: each test is a fresh one, which must end cleanly and silently."""

import os
import subprocess
import sys

import pytest

PRELUDE = """
import os, threading
import numpy as np
import quat_gpu_node as qg

def works(count=1, **options):
    assert np.allclose(qg.rpy_from_quat(np.tile([0, 0, 1, 1], (count, 1)), **options), [0, 0, np.pi / 2])
"""
NO_DRIVERS = {"__EGL_VENDOR_LIBRARY_FILENAMES": "absent.json"}


def run(script, **environment):
    command = [sys.executable, "-c", PRELUDE + script]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_environment_is_left_alone_and_mesa_is_quiet(tmp_path):
    script = "before = dict(os.environ); works(); works(200_000); assert dict(os.environ) == before"
    run(script, LP_NUM_THREADS="3", XDG_CACHE_HOME=str(tmp_path / "absent" / "cache"))


@pytest.mark.parametrize("environment", [NO_DRIVERS, {"MESA_GL_VERSION_OVERRIDE": "3.3"}])
def test_scipy_stands_in_without_opengl(environment):
    script = """
device = qg.open_device("auto")
works()
assert device.kind == "cpu" or device.kind == "gpu" and "MESA_GL_VERSION_OVERRIDE" in os.environ
try:
    works(device="software")
except qg.DeviceError as error:
    print(error)
"""
    assert run(script, **environment).startswith("no usable device")


def test_a_driver_without_opengl_4_3_gives_its_true_error():
    script = """
from quat_gpu_node.compute import list_devices
print(next(each.problem for each in list_devices() if each.kind == "software"))
"""
    bad_match = "it has no desktop OpenGL 4.3 (EGL error 0x3009)\n"
    assert run(script, MESA_GL_VERSION_OVERRIDE="3.1") == bad_match


@pytest.mark.parametrize("content", ['__version__ = "5.7.4"', "raise OSError('built for another Python')"])
def test_scipy_stands_in_for_an_unusable_moderngl(tmp_path, content):
    (tmp_path / "moderngl.py").write_text(content)
    script = f"""
import sys
sys.path.insert(0, {str(tmp_path)!r})
works()
print(qg.open_device("auto").kind, qg.open_device("auto").notes)
"""
    notes = run(script)
    assert notes.startswith("cpu") and "pip install" in notes and "moderngl>=5.8" in notes


def test_no_device_at_all_gives_every_reason():
    script = """
import sys
sys.modules["scipy"] = None
try:
    works()
except qg.DeviceError as error:
    print(error)
"""
    message = run(script, **NO_DRIVERS)
    assert "software: " in message and "pip install scipy" in message


def test_a_forked_child_hands_over_or_explains():
    script = """
import warnings
warnings.simplefilter("ignore", DeprecationWarning)
works(); works(200_000); works(device="software")
if os.fork() == 0:
    works(200_000)
    try:
        works(device="software")
    except qg.DeviceError as error:
        print(error)
else:
    assert os.wait()[1] == 0
    works(200_000)
"""
    assert "does not survive a fork" in run(script)


def test_a_child_forked_before_first_use_has_opengl():
    run(
        'qg.process; works(device="software") if os.fork() == 0 else exit(os.wait()[1] != 0)',
        OMP_NUM_THREADS="1",
    )


def test_a_callers_context_stays_current():
    script = """
import moderngl
own = moderngl.create_context(standalone=True, backend="egl")
buffer = own.buffer(b"mine")
works(); works(200_000)
assert buffer.read() == b"mine" and own.error == "GL_NO_ERROR" and moderngl.get_context() is own
"""
    run(script)


def test_only_a_resident_device_leaves_its_context_current():
    script = """
import ctypes
from quat_gpu_node.compute import Recipe
current = ctypes.CDLL("libEGL.so.1").eglGetCurrentContext
works()
assert not current()
device = qg.open_device("software", resident=True)

def resident_works(count):
    assert device.process(np.ones((count, 4)), (Recipe(),), 1).quat.tolist() == [[0.5] * 4] * count

for count in (1, 5000, 1):
    resident_works(count)
    works(count)
    other = threading.Thread(target=resident_works, args=(count,))
    other.start(); other.join()
    assert current() and not device.notes
"""
    run(script)


def test_threads_may_open_together_and_outlive_the_main_one():
    script = """
def later(count):
    works(count)
    threading.main_thread().join()
    works(count)

for count in (1, 1, 200_000, 200_000):
    threading.Thread(target=later, args=(count,)).start()
"""
    run(script)


@pytest.mark.parametrize("count", [1, 20_000, 200_000])
def test_exit_while_a_daemon_thread_computes(count):
    script = f"""
busy = threading.Event()
def forever():
    while True:
        works({count})
        busy.set()
threading.Thread(target=forever, daemon=True).start()
busy.wait()
"""
    run(script)
