"""Removes old runs: their logs first, then their rows."""
