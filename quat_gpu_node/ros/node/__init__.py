"""The node. `loop` runs it, and the monitor borrows that when no node is running."""
