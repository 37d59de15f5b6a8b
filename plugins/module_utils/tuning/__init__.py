"""Chooses scheduler settings and ignore patterns, and puts them on a host or on MWAA."""
