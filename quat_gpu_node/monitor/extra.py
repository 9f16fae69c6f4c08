"""The libraries of the `monitor` extra."""

from importlib.util import find_spec

from quat_gpu_node.errors import QuatGpuError

_DISTRIBUTIONS = {"aiohttp": "aiohttp", "uplot": "uplot-python"}


def require_extra(*modules: str) -> None:
    """Raise an error that gives the install command, if any of these is missing."""
    if missing := " ".join(_DISTRIBUTIONS[module] for module in modules if not find_spec(module)):
        raise QuatGpuError(
            f'this needs an extra: run pip install ".[monitor]" in the checkout, or pip install {missing}'
        )
