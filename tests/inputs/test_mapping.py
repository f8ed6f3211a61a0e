import random

import pytest

from monitor.inputs.mapping import Mapper
from monitor.inputs.operations import without_secrets
from monitor.inputs.validation import validate
from monitor.settings.inputs import InputsSettings


def mapper(*rules):
    return Mapper(InputsSettings(rules=rules).rules)


def named(rules, service="a", **fields):
    call = {"service": service}
    return call if rules.apply([call], [fields]) == [True] else None


def test_the_first_rule_that_can_set_a_value_wins():
    rules = mapper(
        {"match": {"service": r"(?P<pool>\w+)-\d"}, "group": "{pool}", "user": "{team}@{zone}"},
        {"group": "rest", "user": "anyone", "context": {"retries": "{retries}"}},
    )
    assert named(rules, "db-1", team="t", zone="z") == {
        "service": "db-1",
        "group": "db",
        "user": "t@z",
    }
    assert named(rules, "db-1", team="t")["user"] == "anyone"
    assert named(rules, "db-1x", retries=0) == {
        "service": "db-1x",
        "group": "rest",
        "user": "anyone",
        "context": {"retries": "0"},
    }


def test_any_matching_rule_drops_a_call():
    rules = mapper({"group": "g"}, {"match": {"path": "/health"}, "drop": True})
    assert named(rules, path="/health?verbose") is None
    assert named(rules, path="/healthy") and named(rules)


def applied(rule, fields=None, **call):
    mapper(rule).apply([call], [fields or {}])
    return call


def test_a_rule_reads_and_sets_the_operation():
    rule = {"match": {"operation": r"GET /(?P<top>\w+)/.*"}, "operation": "{top}"}
    assert applied(rule, operation="GET /wiki/Cats") == {"operation": "wiki"}
    own = applied({"operation": "{operation}"}, {"operation": "search"}, operation="POST /")
    assert own == {"operation": "search"}


def test_a_rule_matches_the_attempt_s_status_rather_than_the_line_s():
    rule = {"match": {"status": 404}, "outcome": "success"}
    assert applied(rule, {"status": 404}, status=502) == {"status": 502}
    assert applied(rule, {"status": 200}, status=404) == {"status": 404, "ok": True}


@pytest.mark.parametrize(
    "before", [{"ok": True}, {"ok": False}, {"cancelled": True}, {"caller_error": True}]
)
@pytest.mark.parametrize("status", [None, 200, 404, 499, 503])
@pytest.mark.parametrize(
    ("outcome", "ok", "cancelled"),
    [
        ("success", True, None),
        ("failure", False, None),
        ("caller_error", None, None),
        ("cancelled", None, True),
    ],
)
def test_a_rule_s_outcome_replaces_any_other(before, status, outcome, ok, cancelled):
    row = applied({"outcome": outcome}, service="a", response_time_s=1, status=status, **before)
    (call,) = validate([row], InputsSettings(), 2e9).calls.to_pylist()
    assert (call["ok"], call.get("cancelled")) == (ok, cancelled)


def test_a_rule_can_say_that_streams_end_by_being_cancelled():
    rule = {"match": {"cancelled": "true"}, "outcome": "success", "response_time": "untimed"}
    assert applied(rule, cancelled=True) == {"ok": True, "untimed": True}
    assert applied(rule, ok=False) == {"ok": False}


ANSWER = {"output_tokens": 100, "first_token": 0.3, "bytes": 900}


@pytest.mark.parametrize(
    ("measure", "call", "changes"),
    [
        ("duration", ANSWER, ANSWER),
        ("per_token", ANSWER, {"response_time_s": 0.02}),
        ("first_token", ANSWER, {"response_time_s": 0.3}),
        ("per_token", {"first_token": 0.3}, {"untimed": True}),
        ("first_token", {"output_tokens": 100}, {"untimed": True}),
        ("per_token", {"cancelled": True}, {"cancelled": True, "untimed": True}),
        ("first_token", {"cancelled": True}, {"cancelled": True}),
    ],
)
def test_units_never_mix(measure, call, changes):
    timed = {"response_time_s": 2}
    assert applied({"response_time": measure}, **timed, **call) == timed | changes


def test_what_rules_make_of_a_call_does_not_depend_on_the_calls_beside_it():
    rules = mapper(
        {"match": {"kind": "a", "path": r"/(?P<top>\w+)/\d*7"}, "context": {"top": "{top}"}},
        {"match": {"path": r"/health.*"}, "drop": True},
        {"match": {"kind": "b"}, "response_time": "first_token", "context": {"size": "{size}"}},
        {"match": {"path": r"(?P<kind>/x)?.*"}, "group": "{kind}", "context": {"top": "none"}},
        {"match": {"size": r"1\.0"}, "outcome": "cancelled"},
    )
    dice = random.Random(0)
    sources = [
        {
            "kind": dice.choice(["a", "b", "c", "", None]),
            "path": f"/{dice.choice(['x', 'y', 'health'])}/{dice.randrange(200)}?key=secret",
            "size": dice.choice([1, 1.0, True, "-", None]),
        }
        for _ in range(300)
    ]
    together, alone = ([{"service": "a"} for _ in sources] for _ in range(2))
    kept = rules.apply(together, sources)
    assert kept == [rules.apply([c], [s])[0] for c, s in zip(alone, sources, strict=True)]
    assert together == alone and 100 < sum(kept) < 250
    assert {call.get("group") for call in together} == {"a", "b", "c", "/x", None}
    assert {c["context"]["top"] for c in together if "context" in c} == {"x", "y", "health", "none"}
    assert any(call.get("cancelled") for call in together)


def test_a_value_is_never_read_as_a_template():
    assert named(mapper({"group": "{a}-{b}"}), a="{b}\\1", b="x")["group"] == "{b}\\1-x"


def test_rules_that_did_nothing_are_named_with_the_field_that_was_missing():
    rules = mapper({"group": "{host}"}, {"group": "{hots}"}, {"match": {"host": "x"}, "drop": True})
    named(rules, host="h")
    assert rules.idle_rules() == [
        "rule 2 applied to no call: no span or log line had hots",
        "rule 3 applied to no call",
    ]


@pytest.mark.parametrize(
    ("url", "kept"),
    [
        ("https://me:p@ss@host:8/a@b?c=d#e", "https://host:8/a@b"),
        ("https://host?mail=me@secret.example", "https://host"),
        ("/path?next=http://me:secret@host", "/path"),
        ("GET /path?key=secret HTTP/1.1", "GET /path"),
        ("me:secret@host", "host"),
    ],
)
def test_a_url_loses_its_credentials_and_its_query(url, kept):
    assert without_secrets(url) == kept
