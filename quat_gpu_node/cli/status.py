"""Exit statuses."""

DONE = 0
UNUSABLE = 2
"""Bad usage, unusable input, or an output that cannot be written."""
DAMAGED = 3
"""Input was lost, and the readable part was written."""
SIGNALLED = 128
"""Plus the signal's number."""
