"""CSV and TSV files, and TUM, EuRoC and KITTI trajectories."""

from quat_gpu_node.readers.tables.table import Table, open_table

__all__ = ["Table", "open_table"]
