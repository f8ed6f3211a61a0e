"""Draw a plot's line from a table's rows."""

from collections.abc import Iterable, Mapping
from typing import Any


def series(rows: Iterable[Mapping[str, Any]], x: str, y: str, **where: Any) -> tuple[list, list]:
    """Two columns of the rows that hold the values in `where`."""
    chosen = [row for row in rows if where.items() <= row.items()]
    return [row[x] for row in chosen], [row[y] for row in chosen]
