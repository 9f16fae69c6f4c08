"""The `quat-gpu` command. NumPy and the rest are imported only once a subcommand runs."""

from quat_gpu_node.cli.program import main

__all__ = ["main"]
