"""The libraries of the `monitor` extra."""

from importlib.util import find_spec

from quat_gpu_node.errors import QuatGpuError

# Only uplot-python's JavaScript is used, so the IPython that it asks for is not needed.
_COMMANDS = {"aiohttp": "pip install aiohttp", "uplot": "pip install --no-deps uplot-python"}


def require_extra(*modules: str) -> None:
    """Raise an error that gives the install command, if any of these is missing."""
    if missing := " && ".join(_COMMANDS[module] for module in modules if not find_spec(module)):
        raise QuatGpuError(f'this needs an extra: run pip install ".[monitor]" in the checkout, or {missing}')
