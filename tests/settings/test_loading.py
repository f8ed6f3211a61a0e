import pytest

from monitor.errors import SettingsError
from monitor.settings import load_settings
from monitor.settings.loading import stray_variables


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "trustmon.toml").write_text(text)
        return load_settings(tmp_path / "trustmon.toml", **options)

    return load


def test_a_variable_beats_the_file_and_an_option_beats_both(load, monkeypatch):
    monkeypatch.setenv("TRUSTMON_LIMITS_USERS", "20")
    monkeypatch.setenv("TRUSTMON_LIMITS_PAIRS", "20")
    monkeypatch.setenv("TRUSTMON_INPUTS_FAILURE_STATUSES", '["5xx", 404]')
    text = "\ufeff[limits]\nusers = 10\npairs = 10\nids = 10"
    settings = load(text, limits={"pairs": 30, "ids": None})
    assert (settings.limits.ids, settings.limits.users, settings.limits.pairs) == (10, 20, 30)
    assert settings.inputs.failure_statuses == ("5xx", 404)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[objective]", "objective is not a setting; did you mean objectives?"),
        ("[limits]\nUsres = 1", "limits.Usres is not a setting; did you mean users?"),
        ("listen = 'x'", "did you mean serve.listen?"),
        ("[objectives.groups.services]\nresponse_tme = 1", "did you mean response_time?"),
        (
            "[[inputs.rules]]\ngruop = 'g'",
            "inputs.rules[1].gruop is not a setting; did you mean group?",
        ),
        ("[limits]\nzzz = 1", "choose from users, services"),
        ("[[inputs.rules]]\ngroup = '{g'", "inputs.rules[1].group: each { needs"),
        ("[[inputs.rules]]\nmatch = {a = '('}\ndrop = true", "regular expression"),
        ("[[inputs.rules]]\nmatch = {a = 'b'}", "a rule sets"),
        ("[[inputs.rules]]\nmatch = {url.path = 'b'}\ndrop = true", '"url.path"'),
        ("[inputs]\nfailure_statuses = [99]", "a status is a number"),
        ("[limits\n", "line 1"),
    ],
)
def test_a_mistake_is_named_with_its_fix(load, text, message):
    with pytest.raises(SettingsError) as raised:
        load(text)
    assert message in str(raised.value)


def test_a_wrong_variable_is_named_and_its_value_is_not(monkeypatch):
    monkeypatch.setenv("TRUSTMON_SERVE_READ_TOKN", "hunter2")
    with pytest.raises(SettingsError, match=r"TRUSTMON_SERVE_READ_TOKN.*read_token") as raised:
        load_settings()
    assert "hunter2" not in str(raised.value)


def test_a_variable_of_no_table_is_found_and_those_of_kubernetes_are_left_alone(monkeypatch):
    for name in "TRUSTMON_LISTEN", "TRUSTMON_TOKEN", "TRUSTMON_PORT", "TRUSTMON_SERVICE_HOST":
        monkeypatch.setenv(name, "x")
    assert stray_variables() == [
        "TRUSTMON_LISTEN is not a setting; did you mean TRUSTMON_SERVE_LISTEN?"
    ]
