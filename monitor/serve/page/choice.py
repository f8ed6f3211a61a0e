"""What a reader asks for in the address, and the part of a table that answers it."""

from collections.abc import Mapping
from dataclasses import dataclass

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from monitor.errors import InputError

PAGE_ROWS = 50


class Choice(msgspec.Struct, frozen=True, omit_defaults=True):
    """The query string. An empty value is no choice."""

    name: str = ""
    search: str = ""
    group: str = ""
    user: str = ""
    order: str = ""
    page: int = 1

    @classmethod
    def of(cls, query: Mapping[str, str]) -> "Choice":
        try:
            return msgspec.convert(dict(query), cls, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"this address cannot be read: {error}") from None

    def query(self, **changes: object) -> dict[str, object]:
        """The same choice with some changes, as a query for another address."""
        return msgspec.to_builtins(msgspec.structs.replace(self, **changes))

    def found_in(self, table: pa.Table, *columns: str) -> pa.Table:
        """The rows that have every word of the search in one of these columns."""
        for word in self.search.split():
            texts = pc.binary_join_element_wise(*(table[name] for name in columns), " ")
            table = table.filter(pc.match_substring(texts, word, ignore_case=True))
        return table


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
