"""Certificates for tests and benchmarks, and a server that serves them."""

from __future__ import annotations

import http.client
import os
import socket
import ssl
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Server, scaled

ECDSA = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
RSA = ["-newkey", "rsa:2048"]


@dataclass
class Pair:
    cert: Path
    key: Path

    @property
    def setting(self) -> dict[str, str]:
        return {"cert": str(self.cert), "key": str(self.key)}


class Authority:
    """A root that clients trust, and an intermediate that only a server's chain can show them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        signs = "basicConstraints=critical,CA:TRUE", "keyUsage=keyCertSign"
        root = self._make("root", None, ECDSA, *signs)
        self.file = root.cert
        self._intermediate = self._make("intermediate", root, ECDSA, *signs)

    def _make(self, label: str, signer: Pair | None, key: list[str], *extensions: str) -> Pair:
        pair = Pair(self.folder / f"{label}.pem", self.folder / f"{label}.key")
        command = ["openssl", "req", "-x509", "-nodes", "-days", "2", "-subj", f"/CN={label}", *key]
        command += ["-out", str(pair.cert), "-keyout", str(pair.key)]
        if signer:
            command += ["-CA", str(signer.cert), "-CAkey", str(signer.key)]
        for extension in extensions:
            command += ["-addext", extension]
        subprocess.run(command, check=True, capture_output=True, env={"PATH": os.environ["PATH"]})
        return pair

    def issue(self, label: str, *hosts: str, key: list[str] = ECDSA) -> Pair:
        """label becomes the common name. With no hosts, it is for this machine."""
        names = ",".join(f"DNS:{host}" for host in hosts) or "DNS:localhost,IP:127.0.0.1"
        extensions = f"subjectAltName={names}", "basicConstraints=CA:FALSE"
        pair = self._make(label, self._intermediate, key, *extensions)
        pair.cert.write_text(pair.cert.read_text() + self._intermediate.cert.read_text())
        return pair

    def context(self, *protocols: str) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.file)
        context.set_alpn_protocols(protocols)
        # What browsers choose. The system's OpenSSL may be set to prefer a far dearer group.
        with suppress(ssl.SSLError):  # Debian 12's own Python cannot name it.
            context.set_ecdh_curve("X25519")
        return context


def dial(address: str, context: ssl.SSLContext | None = None, name: str = "localhost") -> Any:
    """A connected socket, over TLS if there is a context."""
    host, _, port = address.rpartition(":")
    plain = socket.create_connection((host, int(port)), scaled(20))
    plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return context.wrap_socket(plain, server_hostname=name) if context else plain


def https(address: str, authority: Authority) -> http.client.HTTPSConnection:
    return http.client.HTTPSConnection(address, timeout=scaled(30), context=authority.context())


class TlsServer(Server):
    """The harness reaches its API by the local socket. api_port is the listener on TCP."""

    def __init__(self, settings: Mapping[str, Any] | None = None, **options: Any) -> None:
        super().__init__(settings, **options)
        self.api_port = ""

    def _read_addresses(self) -> Any:
        if not (found := super()._read_addresses()):
            return None
        self.api_port = found["api"]
        return found | {"api": str(self.data / "run/api.sock")}
