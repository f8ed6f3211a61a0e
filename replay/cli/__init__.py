"""The commands that this package adds to `trustmon`."""

import typer

from monitor.cli.discovery import gather_commands

app = typer.Typer()
gather_commands(app, __name__, __path__)
