"""Read the `NAME=VALUE` terms of a question, as the command line and the HTTP API take them."""

from collections.abc import Iterable

from monitor.errors import InputError


def parse_given(terms: Iterable[str]) -> dict[str, str]:
    """Read conditions such as `region=eu`."""
    given: dict[str, str] = {}
    for term in terms:
        name, equals, value = (part.strip() for part in term.partition("="))
        if not (name and equals):
            raise InputError(f"cannot read {term!r}: write it as NAME=VALUE")
        if given.setdefault(name, value) != value:
            raise InputError(f"{name!r} is given twice, with different values: keep one")
    return given


def parse_preferences(terms: Iterable[str]) -> dict[str, float]:
    """Read weights such as `response_time=2`."""
    written = parse_given(terms)
    try:
        return {name: float(weight) for name, weight in written.items()}
    except ValueError:
        raise InputError("a preference takes a number, as in response_time=2") from None
