"""Changes to the machine that last as long as a test."""

import os
import subprocess
from contextlib import contextmanager


def put_on_path(monkeypatch, program, script):
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)


@contextmanager
def as_ordinary_user(tree):
    """Root may change anything, so root becomes nobody for a while."""
    if os.geteuid():
        yield
        return
    subprocess.run(["chown", "-R", "65534", tree], check=True)
    os.setresuid(65534, 65534, 0)
    try:
        yield
    finally:
        os.setresuid(0, 0, 0)
