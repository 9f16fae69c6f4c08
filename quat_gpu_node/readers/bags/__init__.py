"""Readers of ROS 1 and ROS 2 bags.

What is read of a damaged bag:

- Cut off or never closed: all complete messages, also those of the last chunk.
- A damaged index or summary: everything, by a scan.
- A chunk or an attachment that fails its CRC or cannot be decompressed: all the others.
- A `.zstd` file that fails its checksum: nothing. `zstd -d --no-check` extracts it.
- A message that is too short or too long for its definition: all the others.

A missing `metadata.yaml`, a sqlite3 write-ahead log, and unknown MCAP records or fields are not damage.
"""
