"""The device that runs the shaders, through OpenGL."""
