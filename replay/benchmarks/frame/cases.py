"""Find the cases."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

import replay.benchmarks
from monitor.errors import SettingsError


def load_cases(names: Sequence[str] = ()) -> Iterator[tuple[str, ModuleType]]:
    """Give the named cases, or all of them."""
    known = {
        module.name.replace("_", "-"): f"replay.benchmarks.{module.name}"
        for module in iter_modules(replay.benchmarks.__path__)
        if not module.ispkg
    }
    if unknown := [name for name in names if name not in known]:
        raise SettingsError(f"there is no case {unknown[0]!r}; choose from {', '.join(known)}")
    return ((name, import_module(known[name])) for name in names or known)
