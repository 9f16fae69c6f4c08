"""Robots with a known truth. Nothing here imports quat_gpu_node or its tests."""
