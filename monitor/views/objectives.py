"""A service's objective in words."""

from collections.abc import Mapping
from typing import Any

from monitor.formats import plural


def applies_to(service: Mapping[str, Any]) -> str:
    """The calls that its `objective` is for, such as `chat, 300 tokens`. Empty if it is for all."""
    operation, tokens = service["objective_operation"], service["objective_tokens"]
    size = None if tokens is None else plural(tokens, "token")
    return ", ".join(filter(None, [operation, size]))
