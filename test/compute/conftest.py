import pytest

from quat_gpu_node.compute import open_device
from quat_gpu_node.compute.gl import egl
from quat_gpu_node.compute.gl.device import GlDevice
from quat_gpu_node.compute.gl.runner import Runner

GL_DEVICES = egl.devices()
OPENERS = {
    "scipy": lambda: open_device("cpu"),
    "inline": lambda: GlDevice(Runner(egl.Context(GL_DEVICES[-1], inline=True))),
    "chunked": lambda: GlDevice(Runner(egl.Context(GL_DEVICES[0]), max_rows=333)),
    **{f"egl{each.number}": lambda each=each: open_device(str(each.number)) for each in GL_DEVICES},
}


@pytest.fixture(scope="session", params=OPENERS)
def device(request):
    """Each device of this machine, and each way of running the shaders."""
    return OPENERS[request.param]()
