"""The output topics and table columns: their names and encoding."""
