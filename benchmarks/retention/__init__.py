"""Retention beside its alternatives, on identical generated input."""
