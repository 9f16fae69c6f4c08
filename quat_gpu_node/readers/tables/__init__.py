"""Text tables: CSV, TSV, and the trajectories and exports that `layouts` describes."""
