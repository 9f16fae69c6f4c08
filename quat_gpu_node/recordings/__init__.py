"""Files to batches, and batches to files."""
