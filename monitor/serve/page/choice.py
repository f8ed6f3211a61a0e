"""What a reader asks for in the address, and the part of a table that answers it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import tzinfo

import msgspec
import pyarrow as pa

from monitor.errors import InputError
from monitor.serve.page.period import Period, zone_of

PAGE_ROWS = 50
OPTIONS = 500


class Choice(msgspec.Struct, frozen=True, omit_defaults=True):
    """The query string. An empty value is no choice."""

    name: str = ""
    search: str = ""
    group: str = ""
    user: str = ""
    service: str = ""
    order: str = ""
    range: str = ""
    start: str = msgspec.field(default="", name="from")
    end: str = msgspec.field(default="", name="to")
    zone: str = msgspec.field(default="", name="tz")
    page: int = 1

    @classmethod
    def of(cls, query: Mapping[str, str]) -> "Choice":
        try:
            choice = msgspec.convert(dict(query), cls, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"this address cannot be read: {error}") from None
        zone_of(choice.zone or None)
        return choice

    @property
    def tz(self) -> tzinfo:
        return zone_of(self.zone or None)

    def period(self, now: float) -> Period | None:
        return Period.of(self.range, self.start, self.end, self.zone, now)

    def query(self, **changes: object) -> dict[str, object]:
        """The same choice with some changes, as a query for another address."""
        return msgspec.to_builtins(msgspec.structs.replace(self, **changes))


def options(table: pa.Table, name: str, size: str, chosen: str) -> list[str]:
    """The names for a menu: the largest, and the chosen one."""
    largest = table.sort_by([(size, "descending")])[name][:OPTIONS].to_pylist()
    return sorted({*largest, chosen} - {"", None})


@dataclass(frozen=True, slots=True)
class Page:
    """One stretch of a table. A number past the end gives the last page."""

    rows: pa.Table
    number: int
    first: int
    total: int

    @classmethod
    def of(cls, table: pa.Table, number: int, size: int) -> "Page":
        number = max(1, min(number, -(-len(table) // size)))
        first = (number - 1) * size
        return cls(table.slice(first, size), number, first, len(table))

    @property
    def last(self) -> int:
        return self.first + len(self.rows)
