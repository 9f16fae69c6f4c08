"""The live page, the terminal view and the report, whatever the source of their data.

- Live, a warning stays in grey for 10 s after it ends. In simulated time, the plots stand still while no
  stream has samples.
- A message that the monitor misses leaves a gap in the plots. "Lost messages" counts only those that the
  node missed.
- A spike of one sample is always drawn, and a thinned report's events are still exact.
- With `output_convention: ned_frd`, yaw is shown as a heading from 0° to 360°.
- Into a pipe or a file, `watch` prints each stream twice a second, and each finding once.
"""
