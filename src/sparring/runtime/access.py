"""The token, the TLS files and Redis's password. They come from variables, never from flags."""

import contextlib
import hmac
import ipaddress
import os
import re
import ssl
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from sparring.config.text_files import read_text
from sparring.errors import InputError

TOKEN, REDIS_PASSWORD = "SPARRING_TOKEN", "SPARRING_REDIS_PASSWORD"
CERT, KEY, CA, NAME = (f"SPARRING_TLS_{part}" for part in ("CERT", "KEY", "CA", "NAME"))
PASSWORD_FILE, ACCEPT = f"{REDIS_PASSWORD}_FILE", "SPARRING_ACCEPT"
VARIABLES = (TOKEN, f"{TOKEN}_FILE", REDIS_PASSWORD, PASSWORD_FILE, CERT, KEY, CA, NAME, ACCEPT)
MAX_TOKEN = 1024


class Risk(StrEnum):
    """Each is refused, unless the user names it in `ACCEPT`."""

    OPEN_PORT = "open-port"
    OPEN_REDIS = "open-redis"
    FORGETFUL_REDIS = "forgetful-redis"

    def refuse_unless_accepted(self, problem: str) -> None:
        """`problem` ends with the way to mend it."""
        accepted = os.environ.get(ACCEPT, "").replace(",", " ").split()
        if self in accepted:
            return
        message = f"{problem}, or accept that with {ACCEPT}={self}"
        if unknown := [name for name in accepted if name not in list(Risk)]:
            message += f". It now has {unknown[0]!r:.60}, which names no risk"
        raise InputError(message)


@dataclass(frozen=True)
class Access:
    token: str = field(repr=False)
    certificate: str  # paths of PEM files; "" without TLS
    key: str
    authority: str  # what a client trusts
    name: str  # what a client expects a certificate to say, instead of the host that it calls

    def admits(self, authorization: str) -> bool:
        scheme, _, given = authorization.partition(" ")
        matches = hmac.compare_digest(given.encode(errors="replace"), self.token.encode())
        return not self.token or (scheme.lower() == "bearer" and matches)

    def server_context(self) -> ssl.SSLContext | None:
        """None without TLS; `InputError` if the files will not do for a server."""
        if not (self.certificate or self.key or self.authority):
            return None
        if not (self.certificate and self.key):
            raise InputError(f"to serve over TLS, set both {CERT} and {KEY}")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(self.certificate, self.key, password="")
        except ssl.SSLError:
            raise InputError(
                f"{CERT} and {KEY} must be a PEM certificate and its unencrypted key"
            ) from None
        return context

    def check_reachable_as(self, host: str) -> None:
        """That a client with these settings would accept a server with these settings."""
        if not (context := self.server_context()):
            return
        trusting = ssl.create_default_context(cafile=self.authority)
        trusting.verify_flags &= ~ssl.VERIFY_X509_STRICT  # gRPC is not strict
        there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
        client = trusting.wrap_bio(back, there, server_hostname=self.name or host)
        server = context.wrap_bio(there, back, server_side=True)
        try:
            for side in (client, server) * 3:
                with contextlib.suppress(ssl.SSLWantReadError):
                    side.do_handshake()
        except ssl.SSLCertVerificationError as error:
            raise InputError(
                f"clients would refuse {self.certificate}: {error.verify_message.rstrip('.')}; "
                f"set {NAME} to a name that it has, and {CA} to its issuer"
            ) from None


def read_access() -> Access:
    token = read_secret(TOKEN)
    if not re.fullmatch(f"[!-~]{{0,{MAX_TOKEN}}}", token):
        raise InputError(f"{TOKEN} must be ASCII without spaces, at most {MAX_TOKEN} characters")
    certificate, key, authority = (_readable(name) for name in (CERT, KEY, CA))
    if authority := authority or certificate:
        try:
            ssl.create_default_context(cafile=authority)
        except ssl.SSLError:
            raise InputError(f"{authority} is not a PEM certificate") from None
    return Access(token, certificate, key, authority, os.environ.get(NAME, ""))


def read_secret(variable: str) -> str:
    """From the variable, or from the file that its twin names; "" if neither is set."""
    direct, file = os.environ.get(variable, ""), _readable(f"{variable}_FILE")
    if not file:
        return direct
    if direct:
        raise InputError(f"set {variable} or {variable}_FILE, not both")
    # An empty file must not open the door.
    if not (secret := read_text(Path(file), limit_mb=1).strip()):
        raise InputError(f"{variable}_FILE names an empty file")
    return secret


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _readable(variable: str) -> str:
    path = os.environ.get(variable, "")
    # Without the value, which may be the secret itself, given in the wrong variable.
    if path and not (os.access(path, os.R_OK) and Path(path).is_file()):
        raise InputError(f"{variable} does not name a file that can be read")
    return path
