"""Runs the services of docker-compose.yml as plain processes, with no container engine."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.servers import Kafka, Server, free_port, require

ROOT = Path(__file__).parents[2]

# The names under which the compose network knows each listener.
LISTENERS = {
    "kafka": ["kafka:19092", "0.0.0.0:19092"],
    "kafka outside": ["127.0.0.1:9092", "0.0.0.0:9092"],
    "kafka controller": ["localhost:19093"],
    "redis": ["redis:6379"],
    "serve": ["serve:9480", "0.0.0.0:9480"],
    "prometheus": ["prometheus:9090"],
    "alertmanager": ["alertmanager:9093"],
}


def read_compose():
    """The services, as Docker Compose itself resolves them."""
    command = [require("docker-compose"), "--file", ROOT / "docker-compose.yml", "config"]
    done = subprocess.run([*command, "--format", "json"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout.replace("$$", "$"))["services"]


class Stack:
    """Moves every address to a free loopback port, and every volume to a folder."""

    def __init__(self, directory):
        self.directory = directory
        self.services = read_compose()
        self.ports = {listener: free_port() for listener in LISTENERS}
        self._addresses = {
            name: f"127.0.0.1:{self.ports[listener]}"
            for listener, names in LISTENERS.items()
            for name in names
        }

    def translate(self, service, text):
        """The text as this service would need it here. An unknown address is a KeyError."""
        text = re.sub(r"[\w.]+:\d{4,5}\b", lambda found: self._addresses[found[0]], text)
        for volume in self.services[service].get("volumes", []):
            inside = rf"(?<![\w/]){volume['target']}\b"
            text = re.sub(inside, str(self.folder(volume["source"])), text)
        return text

    def folder(self, volume):
        kind = "binds" if Path(volume).is_absolute() else "volumes"
        folder = self.directory / kind / Path(volume).name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def server(self, service, replica=0):
        """The service, ready to be started."""
        for volume in self.services[service].get("volumes", []):
            if volume["type"] == "bind":
                copy = self.folder(volume["source"])
                shutil.copytree(volume["source"], copy, dirs_exist_ok=True)
                for file in copy.glob("*.yml"):
                    file.write_text(self.translate(service, file.read_text()))
        kind = _Broker if service == "kafka" else _Container
        return kind(self, service, self.directory / f"{service}-{replica}")

    def words(self, service, command):
        return [self.translate(service, word) for word in command]

    def environment(self, service):
        given = self.services[service].get("environment", {})
        return {name: self.translate(service, value) for name, value in given.items()}


class _Container(Server):
    def __init__(self, stack, service, directory):
        super().__init__(directory, stack.ports.get(service))
        self.stack, self.service, self.spec = stack, service, stack.services[service]
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.environment = os.environ | {"PATH": path} | stack.environment(service)

    def command(self):
        words = self.stack.words(self.service, self.spec["command"])
        if self.service == "redis":
            return [require(words[0]), *words[1:], "--bind", "127.0.0.1", "--port", self.port]
        if self.service in ("prometheus", "alertmanager"):  # their images name the program
            return [require(self.service), *words, f"--web.listen-address={self.address}"]
        return words

    def launch(self):
        return super().launch(env=self.environment)

    def is_ready(self):
        if "healthcheck" not in self.spec:
            return True
        program, *words = self.stack.words(self.service, self.spec["healthcheck"]["test"][1:])
        check = [sys.executable if program == "python" else require(program), *words]
        return subprocess.run(check, env=self.environment, capture_output=True).returncode == 0


class _Broker(Kafka):
    """Turns KAFKA_SOME_KEY into the property some.key, as the image does."""

    def __init__(self, stack, service, directory):
        super().__init__(directory, stack.ports[service])
        self.environment = stack.environment(service)

    def _settings(self):
        return {
            name.removeprefix("KAFKA_").lower().replace("_", "."): value
            for name, value in self.environment.items()
        }
