"""A table as CSV in which names stay text."""

import io

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

FORMULA = r"(?s)^(\s*[=+\-@].|[\t\r])"
"""How a cell begins that a spreadsheet would run, quoted or not."""


def as_csv(table: pa.Table) -> bytes:
    """The flat columns, with an apostrophe before any text that looks like a formula."""
    columns = {
        name: pc.replace_substring_regex(column, FORMULA, r"'\1")
        if column.type == pa.string()
        else column
        for name, column in zip(table.column_names, table.columns, strict=True)
        if not pa.types.is_nested(column.type)
    }
    file = io.BytesIO()
    pyarrow.csv.write_csv(pa.table(columns), file)
    return file.getvalue()
