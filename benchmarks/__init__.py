"""Side-by-side measurements. Run one with `scripts/bench NAME`."""
