"""Check the files that a command is to write."""

from itertools import combinations
from pathlib import Path

from monitor.errors import SettingsError


def keep_apart(*paths: Path | None) -> None:
    """Refuse to write over an input, or to write two things to one file."""
    for one, other in combinations(filter(None, paths), 2):
        if (
            one.samefile(other)
            if one.exists() and other.exists()
            else one.resolve() == other.resolve()
        ):
            raise SettingsError(
                f"{other} is named twice and would be overwritten; choose another name"
            )
