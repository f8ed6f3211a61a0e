"""From lines of JSON to their fields."""

import re
from collections.abc import Collection, Sequence
from functools import cache, reduce
from itertools import chain, compress
from operator import length_hint
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import astuple

from monitor.inputs.logs.fields import Fields
from monitor.inputs.matching import NOTHING, as_text, valid
from monitor.inputs.rows import JSON_ERRORS, decode_json

_ABSENT: Any = float("nan")  # which Arrow reads as null, whatever the column's type
_ESCAPED = re.compile(r'["\\\x00-\x1f]')  # msgspec takes no such name for a field


class Objects:
    """Reads the lines that have all of `keys`. It passes over what is none of the `wanted`."""

    def __init__(self, keys: Sequence[str], wanted: Collection[str]) -> None:
        outermost = {*wanted, *(name.partition(".")[0] for name in wanted)}
        names = sorted(name for name in outermost if not _ESCAPED.search(name))
        slots = {f"field{number}": name for number, name in enumerate(names)}
        line = msgspec.defstruct("Line", [(s, Any, _ABSENT) for s in slots], rename=slots, gc=False)
        self._keys, self._names, self._decode = keys, names, msgspec.json.Decoder(line).decode

    def split(self, lines: list[bytes]) -> tuple[Fields, np.ndarray]:
        """Give the fields of the lines that are in the format, and mark those lines."""
        cells, fits = self._cells(lines)
        fields = self._fields(cells, int(fits.sum()))
        whole = np.ones(fields.count, bool)
        for key in self._keys:
            whole &= False if (column := fields.raw(key)) is None else valid(column)
        fits[fits] = whole
        return fields if whole.all() else fields.take(np.flatnonzero(whole)), fits

    def _cells(self, lines: list[bytes]) -> tuple[list[Any], np.ndarray]:
        """Give the values of one object after another, and mark the lines that are objects."""
        cells, are_objects, rest = list[Any](), np.ones(len(lines), bool), iter(lines)
        while True:
            try:
                cells.extend(chain.from_iterable(map(astuple, map(self._decode, rest))))
                return cells, are_objects
            except JSON_ERRORS:
                at = len(lines) - length_hint(rest) - 1
            if lines[at].endswith(b"}") and type(value := decode_json(lines[at])) is dict:
                cells += [value.get(name, _ABSENT) for name in self._names]
            else:
                are_objects[at] = False

    def _fields(self, cells: list[Any], count: int) -> Fields:
        @cache
        def outermost(name: str) -> list[Any] | None:
            if name not in self._names:
                return None
            values = cells[self._names.index(name) :: len(self._names)]
            return values if _any_present(values) else None

        def read(name: str) -> pa.Array | None:
            first, *rest = name.split(".")
            parents = outermost(first) if rest else None
            values, inner = outermost(name), parents and reduce(_within, rest, parents)
            if values and inner:
                values = [v if v is not _ABSENT else i for v, i in zip(values, inner, strict=True)]
            return _column(values) if (values := values or inner) else None

        return Fields(count, read)


def has_keys(value: dict[str, Any], keys: Sequence[str]) -> bool:
    """Tell whether an object has all of some keys, whose dots may lead into nested objects."""
    return all(
        key in value or reduce(_within, key.split("."), [value])[0] is not _ABSENT for key in keys
    )


def _within(parents: list[Any], key: str) -> list[Any]:
    return [each.get(key, _ABSENT) if type(each) is dict else _ABSENT for each in parents]


def _any_present(values: list[Any]) -> bool:
    return bool(values) and (values[0] is not _ABSENT or values.count(_ABSENT) < len(values))


def _column(values: list[Any]) -> pa.Array:
    """A key that a line has is empty, and not null, if its value is no scalar."""
    column = as_text(values)
    if not column.null_count:
        return column
    empty = ~valid(column)
    empty[empty] = [value is not _ABSENT for value in compress(values, empty.tolist())]
    return pc.if_else(pa.array(empty), NOTHING, column)
