"""Numbers with a decimal comma, or with their thousands set apart."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from monitor.errors import InputError

_SPACE = r"[ '\x{a0}\x{202f}\x{2019}]"


def _grouped(separator: str, mark: str) -> str:
    return rf"^-?[1-9]\d{{0,2}}(({separator}|{_SPACE})\d{{3}})+({mark}\d*)?$"


_GROUPED = {".": _grouped(",", r"\."), ",": _grouped(r"\.", ",")}
_FRACTION = {".": r"^-?[\d,]*\.\d+([eE][-+]?\d+)?$", ",": r"^-?[\d. ]*,\d+([eE][-+]?\d+)?$"}
_OTHER = {".": ",", ",": "."}


class Decimals:
    """Reads one file's numbers. The first that can be read in only one way fix its mark."""

    def __init__(self, mark: str | None) -> None:
        self._mark = mark

    def read(self, columns: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
        """Rewrite columns of text with a decimal point and no other separator."""
        if self._mark != "," and not any(map(_has_separators, columns.values())):
            return dict(columns)
        self._mark = self._mark or _find_mark(pa.chunked_array(columns.values(), pa.string()))
        return {name: _rewrite(column, self._mark or ".") for name, column in columns.items()}


def _has_separators(column: pa.Array) -> bool:
    data = column.buffers()[2].to_pybytes()
    return not data.isascii() or any(separator in data for separator in (b",", b" ", b"'"))


def _find_mark(values: pa.ChunkedArray) -> str | None:
    votes = {}
    for mark, other in _OTHER.items():
        fractions = values.filter(pc.match_substring_regex(values, _FRACTION[mark]))
        either = pc.match_substring_regex(fractions, _GROUPED[other])
        votes[mark] = len(fractions.filter(pc.invert(either)))
    if any(votes.values()):
        return "," if votes[","] > votes["."] else "."
    doubtful = values.filter(pc.match_substring_regex(values, r"^-?\d+,\d+$"))
    if len(doubtful):
        raise InputError(
            f"the comma in {doubtful[0].as_py()!r} may mark decimals or thousands: "
            "pass --decimal , or --decimal ."
        )
    return None


def _rewrite(column: pa.Array, mark: str) -> pa.Array:
    grouped = pc.match_substring_regex(column, _GROUPED[mark])
    if grouped.true_count:
        joined = pc.replace_substring_regex(column, rf"[{_OTHER[mark]}]|{_SPACE}", "")
        column = pc.if_else(grouped, joined, column)
    return pc.replace_substring(column, ",", ".") if mark == "," else column
