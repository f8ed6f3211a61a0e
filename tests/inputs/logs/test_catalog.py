import json
import tomllib

import pytest

from monitor.errors import SettingsError
from monitor.inputs.logs.catalog import log_formats
from monitor.settings import Settings
from tests.inputs.logs.reading import column, fate, outcome, read
from tests.inputs.recipes import DOCS, recipe

CALL = {"service": "{host}", "response_time_ms": "{ms}"}


def documented(heading):
    return Settings(**tomllib.loads(recipe(heading, "toml", "logs"))).inputs.formats


def test_a_format_of_one_s_own_is_recognised_and_read_as_the_docs_say():
    lines = recipe("Your own format", "text", "logs").splitlines()
    batch = read(*lines, formats=documented("Your own format"))
    assert [(c["service"], c["operation"], outcome(c)) for c in batch.calls.to_pylist()] == [
        ("eu-1", "GET /rates/{id}", "good"),
        ("eu-2", "GET /rates/{id}", "cancelled"),
    ]
    assert column(batch, "response_time") == [0.084, 3] and column(batch, "group") == ["rates"] * 2
    assert batch.skipped == {"served from the cache": 1}


def test_a_format_takes_the_cases_of_the_one_that_it_extends():
    line = {"ts": "2024-05-01T12:00:00Z", "ms": 9, "upstream": {"host": "a:1"}, "service": "edge"}
    formats = documented("Extending a format")
    assert fate(json.dumps(line | {"code": 200, "flags": "UT"}), formats=formats) == "failed"
    assert fate(json.dumps(line | {"code": 0, "flags": "DC"}), formats=formats) == "cancelled"


def test_a_format_may_replace_the_one_whose_name_it_has():
    own = {"extends": "nginx", "keys": ["upstream_addr"], "call": {"duration_ms": "{ms}"}}
    line = {"upstream_addr": "a:1", "upstream_status": 200, "upstream_response_time": 7, "ms": 5}
    assert column(read(json.dumps(line), formats={"nginx": own}), "response_time") == [0.005]


def test_a_table_of_one_s_own_is_read_as_people_save_it():
    own = {"columns": ["host", "ms"], "call": CALL | {"context.zone": ["{zone}", "none"]}}
    batch = read("Results", "Host;MS;Zone", "a;1.200,5;x", "b;3,5;", formats={"own": own})
    assert column(batch, "response_time") == [1.2005, 0.0035]
    assert column(batch, "context") == [[("zone", "x")], [("zone", "none")]]


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"call": CALL}, "needs a pattern, keys or columns"),
        ({"keys": ["host"], "call": {"service": "{host}"}}, "a response time"),
        ({"keys": ["host"], "call": CALL | {"staus": "{s}"}}, "did you mean status"),
        ({"pattern": r"(?P<host>\S+) (?P<s>\d+)", "call": CALL}, "no group named ms"),
        ({"keys": ["host"], "extends": "own"}, "cannot extend 'own'; choose from envoy"),
        ({"keys": ["host"], "columns": ["host"], "call": CALL}, "no pattern and no keys"),
    ],
)
def test_a_mistake_in_a_format_is_named(declared, message):
    with pytest.raises(SettingsError, match=f"inputs.formats.own: .*{message}"):
        read("line", formats={"own": declared})


def test_every_format_is_in_the_docs_and_is_offered_for_a_wrong_name():
    names = list(log_formats({}))
    assert all(f"| `{name}` |" in (DOCS / "logs.md").read_text() for name in names)
    with pytest.raises(SettingsError, match=", ".join(names)):
        read("line", format="apache")
