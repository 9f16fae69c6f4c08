"""Quaternions to angles, matrices and gimbal-lock flags, through GLSL compute shaders."""
