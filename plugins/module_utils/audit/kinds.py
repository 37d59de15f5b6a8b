"""The kinds of finding."""

CALLS = ("network", "database", "subprocess", "variable", "connection")
KINDS = ("failure", "import", *CALLS, "code", "print", "unstable")
