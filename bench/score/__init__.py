"""How true `check` and `calibrate` are, on real recordings and on simulated robots. See docs/score.md."""
