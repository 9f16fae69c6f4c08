"""The mount, world rotation and clock offset between two streams of one rigid body."""
