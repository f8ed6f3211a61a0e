"""A table of services' attributes with a trust column, such as CloudArmor's."""

import csv
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from monitor.errors import InputError, TooLargeError
from monitor.inputs.files.decimals import Decimals
from monitor.inputs.files.source import inflated, open_file, text_blocks

MOST_COLUMNS = 200
_TITLE_LINES = 100
_MISSING = ["", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none"]
_NUMBER = r"[-+]?[\d.,][\d.,eE\s'+-]*"
_UNIT = r"^[$€£]\s*|\s*[%$€£]$"
_SUMMARY = "total|sum|average|mean"  # a spreadsheet's last row


def read_attributes(
    path: Path, trust: str = "trust", decimal: str | None = None
) -> tuple[pd.DataFrame, str]:
    """Read a CSV or Parquet file's rows that have a trust value, and the column's own spelling.

    A column is numeric if most of its values are; then a value that is not is an error.
    """
    try:
        with open_file(path) as file:
            if path.suffix.lower() == ".parquet":
                cells, separator = pd.read_parquet(file).astype("string").fillna(""), ","
            else:
                text = b"".join(text_blocks(inflated(file), "utf-8")).decode()
                cells, separator = _read_csv(text.splitlines(keepends=True), trust)
        names = [name for name in cells if name.casefold() == trust.casefold()]
        if not names:
            raise InputError(f"no column is named {trust!r}: name it with --trust")
        if cells.shape[1] > MOST_COLUMNS:
            raise TooLargeError(f"it has over {MOST_COLUMNS} columns: keep those that matter")
        table = _parse(cells, names[0], Decimals(decimal, separator))
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as CSV in UTF-8") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (OSError, EOFError, zlib.error, csv.Error, pa.ArrowException) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}") from None
    return table.dropna(subset=names[0]).reset_index(drop=True), names[0]


def _read_csv(lines: list[str], trust: str) -> tuple[pd.DataFrame, str]:
    """The header is the first line that a separator cuts into several cells, one of them trust."""
    for start in range(min(len(lines), _TITLE_LINES)):
        for separator in ",;\t|":
            reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
            header = [cell.strip() for cell in next(reader)]
            named = [name for name in header if name]
            if len(named) < 2 or trust.casefold() not in map(str.casefold, named):
                continue
            if len(set(named)) < len(named):
                raise InputError("two columns have the same name: rename one")
            rows = {}
            for row in reader:
                line = start + reader.line_num
                if "".join(row[len(header) :]).strip():
                    raise InputError(f"line {line} has more cells than the header")
                rows[line] = (row + [""] * len(header))[: len(header)]
            cells = pd.DataFrame(list(rows.values()), list(rows), header, dtype="string")
            return cells[named], separator
    return pd.DataFrame(), ","


def _parse(cells: pd.DataFrame, trust: str, decimals: Decimals) -> pd.DataFrame:
    cells = cells.apply(lambda column: column.str.strip())
    cells = cells.mask(cells.apply(lambda column: column.str.lower().isin(_MISSING)))
    if len(cells) and cells.iloc[-1].str.fullmatch(_SUMMARY, case=False).any():
        cells = cells.iloc[:-1]
    bare = cells.apply(lambda column: column.str.replace(_UNIT, "", regex=True))
    numeric = {
        name: pa.array(column.tolist(), pa.string(), from_pandas=True)
        for name, column in bare.items()
        if name == trust or column.str.fullmatch(_NUMBER).sum() > column.count() / 2
    }
    table = cells.astype(object).where(cells.notna(), None)
    for name, column in decimals.read(numeric).items():
        table[name] = pd.to_numeric(column.to_pylist(), errors="coerce").astype(float)
        wrong = cells[name][cells[name].notna() & ~np.isfinite(table[name])]
        if len(wrong):
            raise InputError(f"row {wrong.index[0]}: {name} is {wrong.iloc[0]!r}, not a number")
    return table
