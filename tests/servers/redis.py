"""One Redis server."""

import redis

from tests.servers.process import HOST, Server
from tests.servers.programs import require


class Redis(Server):
    """Keeps an append-only file. With `security`, it takes only TLS and a password."""

    def __init__(self, directory, port=None, security=None, options=None):
        super().__init__(directory, port)
        self.security, self.options = security, options or {}
        self.url = f"redis://{self.address}"
        if security:
            trusted = f"ssl_ca_certs={security.certificate}"
            self.url = f"rediss://:{security.password}@{self.address}?{trusted}"

    def command(self):
        options = {"bind": HOST, "port": self.port, "dir": self.directory}
        options |= {"appendonly": "yes", "save": ""} | self.options
        if security := self.security:
            options |= {
                "port": 0,
                "tls-port": self.port,
                "tls-cert-file": security.certificate,
                "tls-key-file": security.key,
                "tls-auth-clients": "no",
                "requirepass": security.password,
            }
        words = (word for name, value in options.items() for word in (f"--{name}", value))
        return [require("redis-server"), *words]

    def client(self):
        return redis.Redis.from_url(self.url)

    def is_ready(self):
        try:
            with self.client() as client:
                return client.ping()
        except redis.ConnectionError:
            return False
