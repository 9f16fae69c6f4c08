"""TF, split as tf2 is: a cache for each link, a buffer for lookups, and a queue for the rows that wait."""
