"""The failures that are shown to the operator as a plain message."""

from __future__ import annotations


class ToolkitError(Exception):
    """Names a cause and, where there is one, the cure. Its text never holds a secret."""


class Refusal(ToolkitError):
    """The install itself looks wrong, so none of its hosts may go on."""
