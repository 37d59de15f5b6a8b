"""Tells people that the nightly job failed, through the mail server that Airflow uses."""

from __future__ import annotations

import re
import smtplib
import ssl
import sys
from email.message import EmailMessage
from email.utils import formatdate

from ...errors import ToolkitError
from ...install.settings import Settings
from ...process import Json
from ..values import whole_number


def mail_settings(settings: Settings, recipients: list[str]) -> Json:
    """Read when the job is installed, since a broken airflow.cfg is one of the failures to report."""
    to = [address.strip() for address in recipients]
    for address in to:
        if not re.fullmatch(r"[^@\s,]+@[^@\s,]+", address):
            raise ToolkitError(f"retention_nightly_email holds {address!r}, which is not an address.")

    def option(key: str, default: str) -> str:
        return (settings.get("smtp", f"smtp_{key}", default).value or "").strip()

    return {
        "to": to,
        "from": option("mail_from", "airflow@localhost"),
        "host": option("host", "localhost"),
        "port": whole_number("[smtp] smtp_port", option("port", "25"), 1, 65535),
        "ssl": settings.flag("smtp", "smtp_ssl", "False"),
        "starttls": settings.flag("smtp", "smtp_starttls", "True"),
        "user": option("user", ""),
        "password": option("password", ""),
    }


def send_failure(mail: Json, host: str, text: str) -> None:
    message = EmailMessage()
    message["Subject"] = f"Airflow clean-up failed on {host}"
    message["From"], message["To"], message["Date"] = mail["from"], ", ".join(mail["to"]), formatdate()
    message.set_content(text)
    trust = ssl.create_default_context()
    address = (mail["host"], mail["port"])
    try:
        server = (
            smtplib.SMTP_SSL(*address, timeout=30, context=trust) if mail["ssl"] else smtplib.SMTP(*address, timeout=30)
        )
        with server:
            if mail["starttls"] and not mail["ssl"]:
                server.starttls(context=trust)
            if mail["user"]:
                server.login(mail["user"], mail["password"])
            server.send_message(message)
    except OSError as error:
        print(f"Could not send the mail through {mail['host']}:{mail['port']}: {error}", file=sys.stderr)
