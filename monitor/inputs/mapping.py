"""Name and class the calls in spans and access logs by the operator's rules."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from monitor.inputs import outcomes
from monitor.inputs.operations import without_secrets
from monitor.settings.inputs import Rule
from monitor.settings.templates import PLACEHOLDER

_NAMES = ("service", "group", "user", "operation")
_OUTCOME_FIELDS = {field for outcome in outcomes.NAMED.values() for field in outcome}
_URL_FIELD = re.compile(r"url|uri|path|target|referer|request$|authority", re.IGNORECASE)
_QUERY_FIELD = re.compile(r"url\.(query|fragment)|query_string|args")


class _Decision(NamedTuple):
    names: dict[str, str]
    context: dict[str, str]
    outcome: str | None
    measure: str


class Mapper:
    """Applies rules to calls, and remembers the decision for each combination of fields."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self.fields = sorted({name for rule in rules for name in _fields_of(rule)})
        """The fields that the rules read."""
        self._seen: set[str] = set()
        self._used: set[int] = set()
        self._decide = lru_cache(maxsize=4096)(self._evaluate)

    def apply(self, call: dict[str, Any], fields: Mapping[str, Any]) -> bool:
        """Change a call in place, and say whether to keep it."""
        if not self._rules:
            return True
        decision = self._decide(*[_text(_value(name, call, fields)) for name in self.fields])
        if decision is None:
            return False
        call.update(decision.names)
        if decision.context:
            call["context"] = (call.get("context") or {}) | decision.context
        if decision.outcome:
            for field in _OUTCOME_FIELDS:
                call.pop(field, None)
            call.update(outcomes.NAMED[decision.outcome])
        if decision.measure != "duration":
            _measure(call, decision.measure)
        return True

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

    def _evaluate(self, *values: str) -> _Decision | None:
        fields = {
            name: without_secrets(value) if "://" in value or _URL_FIELD.search(name) else value
            for name, value in zip(self.fields, values, strict=True)
            if value and not _QUERY_FIELD.fullmatch(name)
        }
        names: dict[str, str] = {}
        context: dict[str, str] = {}
        outcome = measure = None
        self._seen.update(fields)
        for index, rule in enumerate(self._rules):
            if (known := _match(rule, fields)) is None:
                continue
            templates = _templates(rule)
            if rule.outcome or not templates or any(_fill(t, known) for t in templates):
                self._used.add(index)
            if rule.drop:
                return None
            outcome, measure = outcome or rule.outcome, measure or rule.response_time
            for name in _NAMES:
                if value := _fill(getattr(rule, name), known):
                    names.setdefault(name, value)
            for key, template in rule.context.items():
                if value := _fill(template, known):
                    context.setdefault(key, value)
        return _Decision(names, context, outcome, measure or "duration")


def _value(name: str, call: dict[str, Any], fields: Mapping[str, Any]) -> Any:
    if name == "operation":  # a line's own key says more than a name made from its path
        return fields.get(name) or call.get(name)
    if name == "status":  # a line's own key is that of the last attempt
        return call.get(name, fields.get(name))
    return call.get(name) if name in _NAMES or name == "cancelled" else fields.get(name)


def _measure(call: dict[str, Any], measure: str) -> None:
    """Replace the duration. A call that cannot be put in the new unit is not timed at all."""
    tokens, first_token = call.pop("output_tokens", None), call.pop("first_token", None)
    call.pop("bytes", None)  # they took the whole duration
    duration = call.get("response_time_s")
    if measure == "per_token" and tokens and duration is not None:
        call["response_time_s"] = duration / tokens
    elif measure == "first_token" and first_token:
        call["response_time_s"] = first_token
    elif not (measure == "first_token" and call.get("cancelled")):  # it waited that long for one
        call["untimed"] = True


def _templates(rule: Rule) -> list[str]:
    return [*filter(None, (getattr(rule, name) for name in _NAMES)), *rule.context.values()]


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
