"""The GLSL sources, installed as `quat_gpu_node_shaders` and read through `importlib.resources`."""
