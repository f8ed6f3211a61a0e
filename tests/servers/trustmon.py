"""trustmon's own server."""

import sys

import requests

from tests.servers.process import Server


class Serve(Server):
    """`trustmon serve` in its directory, with any further options."""

    def __init__(self, directory, *options, port=None):
        super().__init__(directory, port)
        self.url = f"http://{self.address}"
        self.options = options

    def command(self):
        return [sys.executable, "-m", "monitor", "serve", "--listen", self.address, *self.options]

    def launch(self, **options):
        return super().launch(cwd=self.directory, **options)

    def is_ready(self):
        return requests.get(f"{self.url}/readyz", timeout=10).ok

    def get(self, path, **parameters):
        response = requests.get(self.url + path, parameters, timeout=120)
        assert response.ok, response.text
        return response.json()
