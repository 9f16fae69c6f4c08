"""Numbers from the samples of a stream. Nothing here decides what is a fault."""
