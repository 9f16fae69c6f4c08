"""Bags and tables, read as messages or samples."""
