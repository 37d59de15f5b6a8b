"""A real sshd on loopback that lets this user in with a throwaway key."""

from __future__ import annotations

import getpass
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .servers import free_port, listens, running, wait_until

SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin:/usr/bin")


@contextmanager
def sshd() -> Iterator[dict[str, Any]]:
    """The inventory variables of a host behind it."""
    with tempfile.TemporaryDirectory(prefix="sshd-") as folder:
        for key in ("host", "user"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", f"{folder}/{key}"], check=True)
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        port = free_port()
        settings = {
            "ListenAddress": f"127.0.0.1:{port}",
            "HostKey": f"{folder}/host",
            "AuthorizedKeysFile": f"{folder}/user.pub",
            "PasswordAuthentication": "no",
            "StrictModes": "no",
            "PidFile": "none",
            "Subsystem": "sftp internal-sftp",
        }
        Path(folder, "config").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
        Path(folder, "known").write_text(f"[127.0.0.1]:{port} {Path(folder, 'host.pub').read_text()}")
        with running([SSHD, "-D", "-e", "-f", f"{folder}/config"], Path(folder, "log")):
            wait_until(lambda: listens(port), 10, "sshd")
            yield {
                "ansible_host": "127.0.0.1",
                "ansible_port": port,
                "ansible_user": getpass.getuser(),
                "ansible_ssh_private_key_file": f"{folder}/user",
                "ansible_ssh_args": f"-o UserKnownHostsFile={folder}/known -o ControlMaster=auto -o ControlPersist=5s",
            }
