"""Text tables: CSV, TSV, and the trajectories and exports that `layouts` describes.

- Cells are separated by commas, semicolons, tabs, vertical bars or spaces.
- Titles above the header, blank lines, repeated headers and comments (`#`, `%`, `//`) are ignored.
- A timed row whose orientation is all empty or `N/A` belongs to another sensor, and is no sample. Any other
  row with such a cell or `NaN` is an invalid sample, or lacks that vector. An empty time is 0. As in a bag, a
  covariance that starts with −1 means "not reported".
- Other text in place of a number, a wrong number of cells, an open quote and a second header that differs
  are errors.
- A line with zero bytes and an incomplete last line are damage. A cut inside the last value is not always
  noticed.
- In encodings other than UTF-8 and UTF-16, the non-ASCII letters of names are lost.
"""
