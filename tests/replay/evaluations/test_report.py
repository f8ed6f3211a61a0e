import json
import math

import numpy as np

from replay.evaluations.report import Plot, Report, Spread, Table, over_runs


def test_runs_merge_into_a_mean_and_a_spread_for_each_named_row():
    runs = [[{"method": "a", "mae": mae}, {"method": "b", "mae": 1.0}] for mae in (1.0, 2.0, 3.0)]
    assert over_runs(runs) == [
        {"method": "a", "mae": Spread(2.0, 1.0)},
        {"method": "b", "mae": Spread(1.0, 0.0)},
    ]


def test_json_holds_facts_and_rows_with_null_for_what_is_unknown(capsys):
    rows = [{"method": "a", "mae": Spread.of([0.5]), "brier": math.nan, "n": np.int64(3)}]
    Report("demo", {"methods": Table("Errors", rows)}, {"seeds": [0]}).show(as_json=True)
    assert json.loads(capsys.readouterr().out) == {
        "evaluation": "demo",
        "seeds": [0],
        "methods": [{"method": "a", "mae": {"mean": 0.5, "sd": None}, "brier": None, "n": 3}],
    }


def test_tables_use_each_columns_format_and_keep_names_as_text(capsys):
    rows = [{"method": "[red]a\x1b[2J\u202e", "bad_picks": Spread(0.25, 0.01)}]
    Report("demo", {"methods": Table("Picks", rows, {"bad_picks": ".1%"})}).show()
    printed = capsys.readouterr().out
    assert "25.0% ± 1.0%" in printed
    assert "[red]a" in printed
    assert "\x1b" not in printed and "\u202e" not in printed


def test_lines_and_bars_are_saved_under_the_reports_name(tmp_path):
    plots = {
        "lines": Plot("Lines", "x", "y", {"$a^$": (np.arange(3), [1, 2, 3])}),
        "bars": Plot("Bars", "x", "y", {"a": (["p", "q"], [1, 2])}),
    }
    Report("demo", {}, plots=plots).show(plots=tmp_path / "new")
    for name in ("demo-lines.png", "demo-bars.png"):
        assert (tmp_path / "new" / name).read_bytes().startswith(b"\x89PNG")
