"""The same clean-up, run on the host by a timer with no controller."""
