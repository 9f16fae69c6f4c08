"""Text tables: CSV, TSV, and the trajectories and exports that `layouts` describes."""

from quat_gpu_node.readers.tables.reader import TableReader

__all__ = ["TableReader"]
