"""Keeps deleted rows on disk, and puts them back."""
