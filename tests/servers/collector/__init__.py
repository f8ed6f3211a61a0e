"""An OpenTelemetry Collector, built from its Go modules. The first build takes minutes."""

import shutil
import subprocess
from pathlib import Path

import yaml

from tests.servers.process import Server
from tests.servers.programs import require


class Collector(Server):
    """Runs the given settings, with its OTLP/HTTP receiver on a port of its own."""

    def __init__(self, directory, settings):
        super().__init__(directory)
        settings["receivers"]["otlp"]["protocols"]["http"] = {"endpoint": self.address}
        settings["service"]["telemetry"] = {"metrics": {"level": "none"}}  # it has a fixed port
        (self.directory / "settings.yaml").write_text(yaml.safe_dump(settings))
        for name in "go.mod", "main.go":  # the build rewrites go.mod
            shutil.copy(Path(__file__).with_name(name), self.directory)
        build = [require("go"), "build", "-mod=mod", "-o", "otelcol"]
        subprocess.run(build, cwd=self.directory, check=True)

    def command(self):
        return [self.directory / "otelcol", f"--config=file:{self.directory}/settings.yaml"]
