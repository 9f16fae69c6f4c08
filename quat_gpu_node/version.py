"""The version of the installed package."""

from importlib import metadata


def installed_version() -> str:
    """Such as 0.1.0, or "unknown" for a checkout that is run without being installed."""
    try:
        return metadata.version("quat_gpu_node")
    except metadata.PackageNotFoundError:
        return "unknown"
