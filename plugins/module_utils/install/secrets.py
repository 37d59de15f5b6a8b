"""Keeps credentials out of results."""

from __future__ import annotations

import re

MASK = "********"

_SECRET_KEY = re.compile(
    r"passw|secret|token|credential|fernet|_key$|^key$|auth$|kwargs|_args$|_options$|headers|dsn|_cmd$", re.IGNORECASE
)
_URL_PASSWORD = re.compile(r"(://[^:/@\s]*:).*@", re.DOTALL)
_NAMED_SECRET = re.compile(r"""((?:passw|pwd|secret|token|key)\w*["']?\s*[=:]\s*)("[^"]*"|'[^']*'|[^&;\s]+)""", re.I)


def mask_url(text: str) -> str:
    """Hides a URL's password, and any value that is named like a secret."""
    return _NAMED_SECRET.sub(rf"\1{MASK}", _URL_PASSWORD.sub(rf"\1{MASK}@", text))


def mask_setting(key: str, value: str | None, sensitive: bool = False) -> str | None:
    if not value:
        return value
    return MASK if sensitive or _SECRET_KEY.search(key) else mask_url(value)
