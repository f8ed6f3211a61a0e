"""`trustmon evaluate`: one subcommand for each experiment."""

import typer

from monitor.cli.discovery import gather_commands

app = typer.Typer(name="evaluate", help="Measure accuracy beside peers.", no_args_is_help=True)
gather_commands(app, __name__, __path__)
