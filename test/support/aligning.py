"""Two views of one motion, with known rotations between them, made by SciPy alone."""

import numpy as np
from scipy.spatial.transform import Rotation

MOUNT_DEG, WORLD_DEG = (85.0, -20.0, 130.0), (10.0, 25.0, -70.0)
MOUNT, WORLD = (Rotation.from_euler("xyz", rpy, degrees=True) for rpy in (MOUNT_DEG, WORLD_DEG))


def swaying(seed, amplitudes=(0.3, 0.3, 0.6)):
    """A function from seconds to orientations. The amplitudes are radians of roll, pitch and yaw."""
    rng = np.random.default_rng(seed)
    rates, phases = rng.uniform(0.2, 2.5, (4, 3)), rng.uniform(0, 7, (4, 3))
    return lambda t: Rotation.from_euler("xyz", np.sin(t[:, None, None] * rates + phases).sum(1) * amplitudes)


def noisy(rotations, degrees, rng):
    """With this standard deviation about each axis."""
    return rotations * Rotation.from_rotvec(rng.normal(0, np.radians(degrees), (len(rotations), 3)))


def as_sensed(body, mount=MOUNT, world=WORLD):
    return world.inv() * body * mount


def write_tum(path, seconds, quat, positions=None):
    positions = np.zeros((len(seconds), 3)) if positions is None else positions
    np.savetxt(
        path, np.column_stack([seconds, positions, quat]), "%.9f", header="timestamp tx ty tz qx qy qz qw"
    )
    return path


def degrees_from(rpy_deg, truth):
    return np.degrees((Rotation.from_euler("xyz", rpy_deg, degrees=True) * truth.inv()).magnitude())
