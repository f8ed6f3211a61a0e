"""The `trustmon` command.

Each module here with an `app` adds its commands, as does each `trustmon.commands` entry point.
Commands import the heavy packages inside their functions, so that `--help` is quick.
"""

import sys
from importlib.metadata import entry_points, version
from typing import Annotated

import typer

from monitor.cli.discovery import gather_commands
from monitor.errors import TrustmonError


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"trustmon {version('trustmon')}")
        raise typer.Exit


def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def build_app() -> typer.Typer:
    """Assemble the built-in commands and those of installed packages."""
    app = typer.Typer(
        name="trustmon",
        help="A streaming trust monitor for live service calls.",
        epilog="New here? Watch `trustmon demo`, then rank your calls with `trustmon replay FILE`.",
        callback=_options,
        context_settings={"help_option_names": ["-h", "--help"]},
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    gather_commands(app, __name__, __path__)
    for entry_point in entry_points(group="trustmon.commands"):
        app.add_typer(entry_point.load())
    return app


def main() -> None:
    """Run the command line. A user's mistake ends in one message and exit code 1."""
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # for names
    try:
        build_app()(prog_name="trustmon")
    except (TrustmonError, OSError) as error:
        sys.exit(f"trustmon: {error}")
