import csv
import json
import math

import numpy as np
import pytest

from replay.evaluations.report import Drawing, Plot, Report, Spread, Table, over_runs
from replay.evaluations.report.figures import COLOURS


def test_runs_merge_into_a_mean_and_a_spread_for_each_named_row():
    runs = [[{"method": "a", "mae": mae}, {"method": "b", "mae": 1.0}] for mae in (1.0, 2.0, 3.0)]
    assert over_runs(runs) == [
        {"method": "a", "mae": Spread(2.0, 1.0)},
        {"method": "b", "mae": Spread(1.0, 0.0)},
    ]


def test_a_number_can_tell_rows_apart():
    rows = [{"density": density, "mae": mae} for density, mae in ((0.1, 1), (0.2, 5), (0.1, 1))]
    assert [(row["density"], row["mae"].runs) for row in over_runs([rows], by="density")] == [
        (0.1, (1, 1)),
        (0.2, (5,)),
    ]


def test_a_line_keeps_its_colour_in_all_figures_of_a_report(tmp_path):
    line = [0, 1], [0, 1]
    plots = {"both": Plot("", "", "", {"a": line, "b": line}), "one": Plot("", "", "", {"b": line})}
    Report("demo", {}, plots=plots).show(plots=tmp_path, formats=["svg"])
    alone = (tmp_path / "demo-one.svg").read_text()
    assert [colour in alone for colour in COLOURS[:2]] == [False, True]


def test_files_are_saved_though_no_one_reads_the_output(tmp_path, monkeypatch):
    with (tmp_path / "output").open("w") as closed:
        monkeypatch.setattr("sys.stdout", closed)
    with pytest.raises(ValueError, match="closed file"):
        Report("demo", {"errors": Table("", [{"mae": 1}])}).show(as_json=True, tables=tmp_path)
    assert (tmp_path / "demo-errors.csv").exists()


def test_json_holds_facts_and_rows_with_null_for_what_is_unknown(capsys):
    rows = [{"method": "a", "mae": Spread.of([0.5]), "brier": math.nan, "n": np.int64(3)}]
    Report("demo", {"methods": Table("Errors", rows)}, {"seeds": [0]}).show(as_json=True)
    assert json.loads(capsys.readouterr().out) == {
        "evaluation": "demo",
        "seeds": [0],
        "methods": [
            {"method": "a", "mae": {"mean": 0.5, "sd": None, "runs": [0.5]}, "brier": None, "n": 3}
        ],
    }


def test_tables_use_each_columns_format_and_keep_names_as_text(capsys):
    rows = [{"method": "[red]a\x1b[2J\u202e", "bad_picks": Spread(0.25, 0.01)}]
    Report("demo", {"methods": Table("Picks", rows, {"bad_picks": ".1%"})}).show()
    printed = capsys.readouterr().out
    assert "25.0% ± 1.0%" in printed
    assert "[red]a" in printed
    assert "\x1b" not in printed and "\u202e" not in printed


def test_figures_are_saved_in_each_format_under_the_reports_name(tmp_path):
    spreads = [Spread(1, 0.1), Spread(2, math.nan)]
    plots = {
        "lines": Plot("Lines", "x", "MAE (s)", {"$a^$": (np.arange(2), spreads), "_b": ([], [])}),
        "bars": Plot("Bars", "x", "y", {"a": (["p", "q"], spreads)}),
        "graph": Drawing("Graph", ["<p>", "q"], [("<p>", "q"), ("q", "<p>")]),
    }
    Report("demo", {}, plots=plots).show(plots=tmp_path / "new", formats=["png", "pdf", "svg"])
    for name in plots:
        for suffix, start in (("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")):
            assert (tmp_path / "new" / f"demo-{name}.{suffix}").read_bytes().startswith(start)
    lines, graph = ((tmp_path / "new" / f"demo-{n}.svg").read_text() for n in ("lines", "graph"))
    assert all(f">{words}<" in lines for words in ("$a^$", "MAE (s)"))
    assert "standard deviation" in lines
    assert "&lt;p&gt;" in graph


def test_tables_are_saved_as_csv_and_latex_in_which_names_stay_text(tmp_path, capsys):
    rows = [{"method": r"=a_b\input{x}", "ece": Spread(0.123456, 0.01)}]
    rows.append({"method": "[c", "setting": "k=1\n\\x"})
    tables = {
        "methods": Table("Picks\n\\x", rows, {"ece": ".1%"}),
        "slices": Table("Long", [{"slice": 1}], detail=True),
    }
    Report("demo", tables).show(tables=tmp_path)
    assert list(csv.reader((tmp_path / "demo-methods.csv").read_text().splitlines(True))) == [
        ["method", "ece", "ece_sd", "setting"],
        [r"'=a_b\input{x}", "0.123456", "0.01", ""],
        ["[c", "", "", "k=1\n\\x"],
    ]
    assert (tmp_path / "demo-methods.tex").read_text().splitlines() == [
        r"% Picks\n\x",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"method & ECE \\",
        r"\midrule",
        r"=a\_b\textbackslash{}input\{x\} & 12.3\% $\pm$ 1.0\% \\",
        r"{[}c &  \\ % k=1\n\x",
        r"\bottomrule",
        r"\end{tabular}}%",
    ]
    assert [path.name for path in tmp_path.glob("*slices*")] == ["demo-slices.csv"]
    assert "Long" not in capsys.readouterr().out
