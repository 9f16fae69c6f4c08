"""Exit statuses."""

DONE = 0
FOUND_A_FAULT = 1
"""`check` found an error, or with `--strict` a warning. For `devices --benchmark`, a device is faulty."""
UNUSABLE = 2
"""Bad usage, unusable input, or an output that cannot be written."""
DAMAGED = 3
"""Input was lost, and the readable part was written."""
SIGNALLED = 128
"""After a signal, the status is this plus the signal's number."""
