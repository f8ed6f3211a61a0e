"""Name the calls in spans and access logs by the operator's rules."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from monitor.settings.inputs import PLACEHOLDER, Rule

_NAMES = ("service", "group", "user")
_CREDENTIALS = re.compile(
    r"^([a-zA-Z][\w+.-]*://|//)?(?:[^/?#]*|[^/?#:]*:(?!\d+[?#])[^/]*)@"
)  # a careless password may hold ? or #
_QUERY = re.compile(r"[?#].*", re.DOTALL)
_URL_FIELD = re.compile(r"url|uri|path|target|referer|request$|authority", re.IGNORECASE)
_QUERY_FIELD = re.compile(r"url\.(query|fragment)|query_string|args")


def without_secrets(url: str) -> str:
    """Cut the credentials, the query string and the fragment from a URL or an address."""
    return _QUERY.sub("", _CREDENTIALS.sub(r"\1", url))


class Mapper:
    """Applies rules to calls, and remembers the outcome for each combination of fields."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self.fields = sorted({name for rule in rules for name in _fields_of(rule)})
        """The fields that the rules read."""
        self._seen: set[str] = set()
        self._used: set[int] = set()
        self._decide = lru_cache(maxsize=4096)(self._evaluate)

    def apply(self, call: dict[str, Any], fields: Mapping[str, Any]) -> str | None:
        """Rename a call in place. Return how to measure its response time, or None to drop it."""
        if not self._rules:
            return "duration"
        values = [call.get(name) if name in _NAMES else fields.get(name) for name in self.fields]
        names, measure = self._decide(*map(_text, values))
        call.update(names)
        return measure

    def idle_rules(self) -> list[str]:
        """Describe each rule that has applied to no call so far."""
        notes = []
        for index, rule in enumerate(self._rules):
            if index not in self._used:
                captured = {group for p in rule.match.values() for group in p.groupindex}
                unseen = sorted(_fields_of(rule) - captured - self._seen)
                cause = f": no span or log line had {', '.join(unseen)}" if unseen else ""
                notes.append(f"rule {index + 1} applied to no call{cause}")
        return notes

    def _evaluate(self, *values: str) -> tuple[dict[str, Any], str | None]:
        fields = {
            name: without_secrets(value) if "://" in value or _URL_FIELD.search(name) else value
            for name, value in zip(self.fields, values, strict=True)
            if value and not _QUERY_FIELD.fullmatch(name)
        }
        names: dict[str, Any] = {}
        measure = None
        self._seen.update(fields)
        for index, rule in enumerate(self._rules):
            if (known := _match(rule, fields)) is None:
                continue
            if not (templates := _templates(rule)) or any(_fill(t, known) for t in templates):
                self._used.add(index)
            if rule.drop:
                return {}, None
            measure = measure or rule.response_time
            for name in _NAMES:
                if value := _fill(getattr(rule, name), known):
                    names.setdefault(name, value)
            for key, template in rule.context.items():
                if value := _fill(template, known):
                    names.setdefault("context", {}).setdefault(key, value)
        return names, measure or "duration"


def _templates(rule: Rule) -> list[str]:
    return [*filter(None, (rule.service, rule.group, rule.user)), *rule.context.values()]


def _fields_of(rule: Rule) -> set[str]:
    return set(rule.match).union(*map(PLACEHOLDER.findall, _templates(rule)))


def _match(rule: Rule, fields: dict[str, str]) -> dict[str, str] | None:
    """Return the fields and the captured groups, or None if the rule does not apply."""
    known = dict(fields)
    for name, pattern in rule.match.items():
        if name not in fields or not (found := pattern.fullmatch(fields[name])):
            return None
        known |= {group: value for group, value in found.groupdict().items() if value}
    return known


def _fill(template: str | None, known: dict[str, str]) -> str | None:
    """Fill a template, unless a field that it names is missing."""
    if template is None or not known.keys() >= set(PLACEHOLDER.findall(template)):
        return None
    return PLACEHOLDER.sub(lambda found: known[found[1]], template)


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return str(value).lower() if isinstance(value, bool | int | float) else ""
