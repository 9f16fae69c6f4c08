"""The mount, world rotation and clock offset between two streams of one rigid body.

The angle through which a body rotates depends on neither the mount nor the world. Correlating those angles
gives a few likely offsets, and for each, the rotation axes give a mount. A candidate must beat chance.
SciPy's robust `least_squares` refines the best. If the streams drift apart, only short rotations give the
mount and the offset.
"""
