"""Name and class the calls in spans and access logs by the operator's rules."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from monitor.inputs import outcomes
from monitor.inputs.calls import CONTEXT_PREFIX
from monitor.inputs.columns import byte_lengths
from monitor.inputs.matching import Read, Values, as_text, fill, first_given, only, valid
from monitor.inputs.operations import without_secrets
from monitor.settings.inputs import Rule
from monitor.settings.templates import PLACEHOLDER

CLASSES = ("outcome", "measure")
_NAMES = ("service", "group", "user", "operation")
_OUTCOME_FIELDS = {field for outcome in outcomes.NAMED.values() for field in outcome}
_URL_FIELD = re.compile(r"url|uri|path|target|referer|request$|authority", re.IGNORECASE)
_QUERY_FIELD = re.compile(r"url\.(query|fragment)|query_string|args")


class Decisions(NamedTuple):
    """What the rules make of some calls. A column is null where no rule sets it."""

    kept: np.ndarray
    fields: dict[str, pa.Array]
    """The names, and each `context.KEY`."""
    classes: dict[str, pa.Array]
    """Those of `CLASSES` that any rule sets, for `reclass`."""


class Mapper:
    """Applies rules to many calls at once, and remembers which rules have applied to any."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules
        self.fields = sorted({name for rule in rules for name in _fields_of(rule)})
        """The fields that the rules read."""
        self._set = [name for rule in rules for name in _templates(rule)]
        self._seen: set[str] = set()
        self._used: set[int] = set()

    def decide(self, count: int, call: Read, source: Read) -> Decisions:
        """Go through the rules, given the calls' own fields and those of their lines or spans."""
        given: dict[str, np.ndarray] = {}
        values: dict[str, Values] = {}
        for name in self.fields:
            if (column := _column(name, call, source)) and (filled := _filled(column)).any():
                seen = _as_url if _URL_FIELD.search(name) else _as_word
                given[name], values[name] = filled, Values(column, seen)
        self._seen.update(values)

        @cache
        def read(name: str) -> pa.Array | None:
            return only(values[name].column(), given[name]) if name in values else None

        decided = Decisions(np.ones(count, bool), {}, {})
        for index, rule in enumerate(self.rules):
            rows, captured = decided.kept, dict[str, pa.Array]()
            for name, pattern in rule.match.items():
                if not (rows := rows & given.get(name, False)).any():
                    break
                rows, groups = values[name].match(pattern, rows)
                captured |= {key: first_given(groups[key], captured.get(key)) for key in groups}
            if rows.any() and _follow(rule, rows, partial(_known, captured, read), decided):
                self._used.add(index)
        # In the rules' order, so that a call's context never depends on the calls beside it.
        fields = {name: decided.fields[name] for name in self._set if name in decided.fields}
        return decided._replace(fields=fields)

    def apply(
        self, calls: Sequence[dict[str, Any]], sources: Sequence[Mapping[str, Any]]
    ) -> list[bool]:
        """Change calls that are dicts in place, and say of each whether to keep it."""
        kept, fields, classes = self.decide(
            len(calls), partial(_of_dicts, calls), partial(_of_dicts, sources)
        )
        for name, column in fields.items():
            key = name.removeprefix(CONTEXT_PREFIX)
            for call, value in zip(calls, column.to_pylist(), strict=True):
                if value:
                    (call if key == name else call.setdefault("context", {}))[key] = value
        if classes:
            words = [c.to_pylist() if (c := classes.get(n)) else repeat(None) for n in CLASSES]
            for call, outcome, measure in zip(calls, *words, strict=False):
                reclass(call, outcome, measure)
        return kept.tolist()

    def idle_rules(self) -> list[str]:
        """Describe each rule that has applied to no call so far."""
        notes = []
        for index, rule in enumerate(self.rules):
            if index not in self._used:
                captured = {group for p in rule.match.values() for group in p.groupindex}
                unseen = sorted(_fields_of(rule) - captured - self._seen)
                cause = f": no span or log line had {', '.join(unseen)}" if unseen else ""
                notes.append(f"rule {index + 1} applied to no call{cause}")
        return notes


def reclass(call: dict[str, Any], outcome: str | None, measure: str | None) -> None:
    """Give a call a rule's outcome, and its measure of the response time."""
    if outcome:
        for field in _OUTCOME_FIELDS:
            call.pop(field, None)
        call.update(outcomes.NAMED[outcome])
    if measure and measure != "duration":
        _measure(call, measure)


def _follow(rule: Rule, rows: np.ndarray, read: Read, decided: Decisions) -> bool:
    """Set what no earlier rule has set in the marked rows, and say whether the rule applied."""
    templates = _templates(rule)
    applied = bool(rule.outcome or not templates)
    for name, template in templates.items():
        if (column := fill(template, read, len(rows))) and (at := rows & _filled(column)).any():
            decided.fields[name] = first_given(decided.fields.get(name), only(column, at))
            applied = True
    for name, word in zip(CLASSES, (rule.outcome, rule.response_time), strict=True):
        if word:
            column = only(fill(word, read, len(rows)), rows)
            decided.classes[name] = first_given(decided.classes.get(name), column)
    if rule.drop:
        decided.kept[rows] = False
    return applied


def _column(name: str, call: Read, source: Read) -> pa.Array | None:
    if name == "operation":  # a line's own key says more than a name made from its path
        own = source(name)
        return first_given(only(own, _filled(own)) if own else None, call(name))
    if name == "status":  # a line's own key is that of the last attempt
        return first_given(call(name), source(name))
    if name in _NAMES or name == "cancelled":
        return call(name)
    return None if _QUERY_FIELD.fullmatch(name) else source(name)


def _of_dicts(rows: Sequence[Mapping[str, Any]], name: str) -> pa.Array:
    """A span's attribute that is 1.0 is not 1."""
    return as_text([str(v) if type(v := row.get(name)) is float else v for row in rows])


def _known(captured: Mapping[str, pa.Array], read: Read, name: str) -> pa.Array | None:
    return first_given(captured.get(name), read(name))


def _filled(column: pa.Array) -> np.ndarray:
    return valid(column) & (byte_lengths(column) > 0)


def _as_url(value: str | None) -> str:
    return without_secrets(value or "")


def _as_word(value: str | None) -> str:
    return without_secrets(value) if value and "://" in value else value or ""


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


def _templates(rule: Rule) -> dict[str, str]:
    names = {name: template for name in _NAMES if (template := getattr(rule, name))}
    return names | {CONTEXT_PREFIX + key: template for key, template in rule.context.items()}


def _fields_of(rule: Rule) -> set[str]:
    return set(rule.match).union(*map(PLACEHOLDER.findall, _templates(rule).values()))
