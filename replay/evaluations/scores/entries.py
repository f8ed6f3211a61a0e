"""Enter a researcher's class, as `--model` names it."""

import ast
import inspect
import math
import re
import sys
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from monitor import TrustMonitor
from monitor.errors import SettingsError
from monitor.settings import Settings
from replay.evaluations.scores.models import Method, public_method

FORM = "[LABEL=]package:Class[(name=value, ...)], such as 'mine=mine:Als(rank=[5, 10], l2=0.1)'"
MOST_SETTINGS = 200
"""They are tuned side by side, so all are in memory at once."""
_REFERENCE = re.compile(
    r"\s*(?:(?P<label>[^=]+?)\s*=\s*)?(?P<module>\w+(?:\.\w+)*):(?P<name>\w+)\s*(?P<call>\(.*\))?\s*",
    re.DOTALL,
)


def import_method(reference: str, settings: Settings) -> Method:
    """Find the class, in the working folder too. A list of values is tuned over, as for peers.

    A variant of the monitor gets the monitor's settings, so that only its own change shows.
    """
    if not (match := _REFERENCE.fullmatch(reference)):
        raise SettingsError(f"--model takes {FORM}, not {reference!r}")
    path, choices = f"{match['module']}:{match['name']}", _choices(match["call"] or "()")
    sys.path.append(str(Path.cwd()))
    try:
        build = getattr(import_module(match["module"].removesuffix(".py")), match["name"])
    except (ImportError, AttributeError) as error:
        raise SettingsError(f"cannot load --model {path}: {error}") from None
    if missing := [verb for verb in ("observe", "predict") if not hasattr(build, verb)]:
        raise SettingsError(f"--model {path} has no method `{missing[0]}`")
    is_variant = inspect.isclass(build) and issubclass(build, TrustMonitor)
    if is_variant and "settings" in inspect.signature(build).parameters:
        build = partial(build, settings=settings)
    try:
        inspect.signature(build).bind(**choices)
    except TypeError as error:
        raise SettingsError(f"cannot make --model {path}: {error}") from None
    return public_method(match["label"] or path, build, **choices)


def _choices(arguments: str) -> dict[str, list[Any]]:
    try:
        call = ast.parse(f"f{arguments}", mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name) or call.args:
            raise ValueError
        given = {word.arg or "**": ast.literal_eval(word.value) for word in call.keywords}
    except (SyntaxError, ValueError, TypeError):
        raise SettingsError(
            f"cannot read --model's {arguments}: write each as name=value, with text in quotes"
        ) from None
    choices = {name: value if isinstance(value, list) else [value] for name, value in given.items()}
    if not 0 < (count := math.prod(map(len, choices.values()))) <= MOST_SETTINGS:
        raise SettingsError(f"--model's lists make {count} settings; give 1 to {MOST_SETTINGS}")
    return choices
