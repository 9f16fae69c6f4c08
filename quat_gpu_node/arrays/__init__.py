"""The public array functions, which the top package exports."""
