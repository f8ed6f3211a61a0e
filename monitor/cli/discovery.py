"""Find the commands in a package."""

from collections.abc import Iterable
from importlib import import_module
from pkgutil import iter_modules

import typer


def gather_commands(app: typer.Typer, package: str, path: Iterable[str]) -> None:
    """Add the `app` of each module in a package. A named `app` becomes a group of commands."""
    for module in iter_modules(path, prefix=f"{package}."):
        if commands := getattr(import_module(module.name), "app", None):
            app.add_typer(commands)
