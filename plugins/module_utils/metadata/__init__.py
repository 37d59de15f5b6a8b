"""Connects to the metadata database and reads its tables and foreign keys."""
