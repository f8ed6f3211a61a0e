"""A throwaway TLS identity for servers on loopback."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.servers.process import HOST
from tests.servers.programs import require


@dataclass(frozen=True)
class Security:
    """What a server asks of its clients. The certificate is its own authority."""

    certificate: Path
    key: Path
    username: str = "monitor"
    password: str = "correct-horse-battery"

    @classmethod
    def create(cls, directory):
        security = cls(directory / "certificate.pem", directory / "key.pem")
        request = f"req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={HOST}".split()
        names = ["-addext", f"subjectAltName=IP:{HOST}"]
        files = ["-out", security.certificate, "-keyout", security.key]
        command = [require("openssl"), *request, *names, *files]
        subprocess.run(command, check=True, capture_output=True)
        return security
