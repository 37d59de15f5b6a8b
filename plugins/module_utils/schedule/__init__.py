"""Explains schedules, checks an install's, and plans and runs backfills."""
