"""A table of results, for the terminal, a spreadsheet or a paper."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import pyarrow as pa
from rich import box
from rich.table import Table as RichTable
from rich.text import Text

from monitor.formats import visible
from monitor.views.spreadsheet import as_csv
from replay.evaluations.report.spreads import Spread

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[*"}  # or the line break before takes it
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
    }
)
_ACRONYMS = re.compile(r"\b(mae|rmse|mse|mre|ece|auc|cpu|ewma|ts|tp|tn|fp|fn)\b")
_TO_THE_LINE = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


@dataclass(frozen=True)
class Table:
    """Rows of text, numbers and spreads. None, NaN and absent keys show as blanks."""

    title: str
    rows: Sequence[Mapping[str, Any]]
    formats: Mapping[str, str] = field(default_factory=dict)
    """A column's format, such as `.1%`, where three decimals do not suit."""
    detail: bool = False
    """It is too long to read, and goes only into JSON and CSV."""

    def to_rich(self) -> RichTable:
        drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        heads, *rows = self._cells(self._columns())
        for head, key in zip(heads, self._columns(), strict=True):
            drawn.add_column(literal(head), justify="left" if self._holds(key, str) else "right")
        for row in rows:
            drawn.add_row(*map(literal, row))
        return drawn

    def to_csv(self) -> bytes:
        """Unrounded. A spread is its mean, and then a column that ends in `_sd`."""
        columns = {}
        for key in self._columns():
            values = [plain(row.get(key)) for row in self.rows]
            if self._holds(key, Spread):
                spreads = [v if isinstance(v, dict) else {"mean": v, "sd": None} for v in values]
                columns[key] = [spread["mean"] for spread in spreads]
                columns[f"{key}_sd"] = [spread["sd"] for spread in spreads]
            elif self._holds(key, str):
                columns[key] = [cell(value, "g") for value in values]
            else:
                columns[key] = values
        return as_csv(pa.table(columns))

    def to_latex(self) -> str:
        """A `tabular` for the packages booktabs and graphicx, which shrinks if it is too wide.

        A method's setting would take a third of the width, so it is a comment after its row.
        """
        columns = [key for key in self._columns() if key != "setting"]
        sides = "".join("l" if self._holds(key, str) else "r" for key in columns)
        heads, *rows = self._cells(columns)
        heads = [_ACRONYMS.sub(lambda word: word[0].upper(), head) for head in heads]
        notes = [visible(row.get("setting") or "") for row in self.rows]
        body = [r"\toprule", _latex_row(heads), r"\midrule", *map(_latex_row, rows, notes)]
        start = [f"% {visible(self.title)}", _TO_THE_LINE, rf"\begin{{tabular}}{{{sides or 'l'}}}"]
        return "\n".join([*start, *body, r"\bottomrule", r"\end{tabular}}%", ""])

    def _columns(self) -> list[str]:
        return list(dict.fromkeys(key for row in self.rows for key in row))

    def _holds(self, key: str, kind: type) -> bool:
        return any(isinstance(row.get(key), kind) for row in self.rows)

    def _cells(self, columns: Sequence[str]) -> list[list[str]]:
        """The heads, and then each row."""
        rows = [[cell(row.get(key), self.formats.get(key)) for key in columns] for row in self.rows]
        return [[key.replace("_", " ") for key in columns], *rows]


def _latex_row(cells: Sequence[str], note: str = "") -> str:
    row = " & ".join(visible(text).translate(_LATEX) for text in cells) + r" \\"
    return f"{row} % {note}" if note else row


def plain(value: Any) -> Any:
    """The same value in JSON's types."""
    if isinstance(value, Spread):
        value = asdict(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def literal(words: str) -> Text:
    """Names come from users' files, so they may hold neither markup nor control characters."""
    return Text(visible(words))


def cell(value: Any, spec: str | None) -> str:
    if isinstance(value, Spread):
        return " ± ".join(filter(None, (cell(value.mean, spec), cell(value.sd, spec))))
    value = plain(value)
    if isinstance(value, float):
        return format(value, spec or ".3f")
    if isinstance(value, int) and not isinstance(value, bool):
        return format(value, "," if spec in (None, "g") else spec)
    return "" if value is None else str(value)
