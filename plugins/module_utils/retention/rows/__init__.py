"""Removes the selected runs, and other old history, from the database."""
