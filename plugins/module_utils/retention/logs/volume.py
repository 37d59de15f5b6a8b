"""Recognises a log folder that several hosts share, without writing to it."""

from __future__ import annotations

import hashlib
import os
import uuid
from contextlib import suppress
from pathlib import Path

_NETWORK_FILE_SYSTEMS = ("nfs", "cifs", "smb3", "ceph", "lustre", "gpfs", "fuse.glusterfs")


def file_system(folder: str) -> str:
    device = os.stat(folder).st_dev
    with suppress(OSError):
        for mount in map(str.split, Path("/proc/self/mountinfo").read_text(errors="replace").splitlines()):
            if mount[2] == f"{os.major(device)}:{os.minor(device)}":
                return mount[mount.index("-") + 1]
    return ""


def volume_of(folder: str) -> str:
    """Equal only for one and the same folder. A miss just means that two hosts each go through all of it."""
    status = os.stat(folder)
    kind = file_system(folder)
    if kind.startswith(_NETWORK_FILE_SYSTEMS):
        # Addresses prove nothing: every EFS is 127.0.0.1 behind its TLS tunnel. A copy cannot keep the change time.
        marks = f"{kind} {status.st_ino} {status.st_ctime_ns} {status.st_nlink}"
    else:
        boot = Path("/proc/sys/kernel/random/boot_id")
        marks = f"{boot.read_text() if boot.exists() else uuid.uuid4()} {status.st_dev} {status.st_ino}"
    return hashlib.sha256(marks.encode()).hexdigest()[:16]
