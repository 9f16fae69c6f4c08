"""Columns to counts and findings."""
