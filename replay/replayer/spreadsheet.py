"""Export a table as CSV in which names stay text."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

FORMULA = r"(?s)^(\s*[=+\-@].|[\t\r])"
"""How a cell begins that a spreadsheet would run, quoted or not."""


def write_csv(table: pa.Table, path: Path) -> None:
    """Write the flat columns, with an apostrophe before any text that looks like a formula."""
    columns = {
        name: pc.replace_substring_regex(column, FORMULA, r"'\1")
        if column.type == pa.string()
        else column
        for name, column in zip(table.column_names, table.columns, strict=True)
        if not pa.types.is_nested(column.type)
    }
    pyarrow.csv.write_csv(pa.table(columns), path)
