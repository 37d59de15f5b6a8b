"""A mount on which each call costs a round trip, as on EFS. Needs gcc, pkg-config, fuse3 and libfuse3-dev."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import SANDBOX


@contextmanager
def slowfs(backing: Path) -> Iterator[Path]:
    source, program, mount = Path(__file__).with_suffix(".c"), SANDBOX / "slowfs", backing.with_suffix(".slow")
    if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
        flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "fuse3"], text=True).split()
        subprocess.run(["cc", "-O2", "-o", program, source, *flags], check=True)
    mount.mkdir(exist_ok=True)
    env = {**os.environ, "SLOWFS_ROOT": str(backing)}
    subprocess.run([program, "-o", "max_threads=512", mount], env=env, check=True)
    try:
        yield mount
    finally:
        subprocess.run(["fusermount3", "-u", mount], check=True)


def calls(mount: Path) -> int:
    return sum(map(int, os.getxattr(mount, "user.calls").split()))
