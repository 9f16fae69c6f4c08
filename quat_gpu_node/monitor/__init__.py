"""The live page, the terminal view and the report, over whatever feed they are given."""
