import json
import re
import tomllib
from pathlib import Path

import pytest

from monitor.settings import Settings, load_settings

ROOT = Path(__file__).parents[2]
REFERENCE = (ROOT / "docs" / "configuration.md").read_text()


def rows(table):
    defaults = Settings().model_dump(mode="json")[table]
    for key, field in Settings.model_fields[table].annotation.model_fields.items():
        default = "" if defaults[key] in (None, [], {}) else f"`{json.dumps(defaults[key])}`"
        if table == "labels" and key in ("terms", "rules"):
            default = "The preset's"
        yield f"| `{key}` | {default} | {' '.join(field.description.split())} |"


@pytest.mark.parametrize("table", Settings.model_fields)
def test_the_reference_lists_exactly_the_settings(table):
    section = REFERENCE.split(f"\n## {table}\n")[1].split("\n## ")[0]
    assert re.findall(r"^\| `.*", section, re.MULTILINE) == list(rows(table))


def test_the_example_is_valid_and_a_variable_wins_over_it(tmp_path, monkeypatch):
    example = re.search(r"```toml\n(.*?)```", REFERENCE, re.DOTALL)[1]
    (tmp_path / "trustmon.toml").write_text(example)
    monkeypatch.setenv("TRUSTMON_ALERTS_QUIET_DAYS", "7")
    settings = load_settings(tmp_path / "trustmon.toml")
    assert settings.objectives.groups["search"].response_time == 0.3
    assert settings.alerts.quiet_days == 7 != tomllib.loads(example)["alerts"]["quiet_days"]
