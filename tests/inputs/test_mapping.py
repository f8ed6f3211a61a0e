import pytest

from monitor.inputs.mapping import Mapper, without_secrets
from monitor.settings.inputs import InputsSettings


def mapper(*rules):
    return Mapper(InputsSettings(rules=rules).rules)


def named(rules, service="a", **fields):
    call = {"service": service}
    return call if rules.apply(call, fields) else None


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
