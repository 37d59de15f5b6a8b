"""Removes the log files of the selected runs."""
