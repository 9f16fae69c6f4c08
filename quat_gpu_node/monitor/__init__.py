"""The live page, the terminal view and the report, whatever the source of their data."""
