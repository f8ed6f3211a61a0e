"""Numbers with a decimal comma, or with their thousands set apart."""

import pyarrow as pa
import pyarrow.compute as pc

from monitor.inputs.files.needs import Need, OptionsNeededError

_SPACE = r"[ '\x{a0}\x{202f}\x{2019}]"


def _grouped(separator: str, mark: str) -> str:
    return rf"^-?[1-9]\d{{0,2}}(({separator}|{_SPACE})\d{{3}})+({mark}\d*)?$"


_GROUPED = {".": _grouped(",", r"\."), ",": _grouped(r"\.", ",")}
_FRACTION = {".": r"^-?[\d,]*\.\d+([eE][-+]?\d+)?$", ",": r"^-?[\d. ]*,\d+([eE][-+]?\d+)?$"}
_OTHER = {".": ",", ",": "."}


class Decimals:
    """Reads one file's numbers. The first that can be read in only one way fix its mark."""

    def __init__(self, mark: str | None, separator: str) -> None:
        self._mark = mark
        # Semicolons come from places that write 1.234 for a thousand and more.
        self._doubted = ".," if separator == ";" else ","

    def read(self, columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
        """Rewrite columns of text with a decimal point and no other separator."""
        contents = {name: column.buffers()[2].to_pybytes() for name, column in columns.items()}
        numeric = {
            n: c for n, c in columns.items() if not (n.startswith("time") and b":" in contents[n])
        }
        signs = {None: self._doubted, ".": ",", ",": ".,"}[self._mark] + " '\xa0\u202f\u2019"
        if not any(sign.encode() in contents[name] for name in numeric for sign in signs):
            return columns
        values = pa.chunked_array(numeric.values(), pa.string())
        self._mark = self._mark or _find_mark(values, self._doubted)
        return columns | {name: _rewrite(c, self._mark or ".") for name, c in numeric.items()}


def _find_mark(values: pa.ChunkedArray, doubted: str) -> str | None:
    votes = {}
    for mark, other in _OTHER.items():
        fractions = values.filter(pc.match_substring_regex(values, _FRACTION[mark]))
        either = pc.match_substring_regex(fractions, _GROUPED[other])
        votes[mark] = len(fractions.filter(pc.invert(either)))
    if any(votes.values()):
        return "," if votes[","] > votes["."] else "."
    doubtful = values.filter(pc.match_substring_regex(values, rf"^-?\d+[{doubted}]\d+$"))
    if len(doubtful):
        message = (
            f"the mark in {doubtful[0].as_py()!r} may be for decimals or for thousands: "
            "pass --decimal , or --decimal ."
        )
        raise OptionsNeededError([Need(message, {"decimal": "."})])
    return None


def _rewrite(column: pa.Array, mark: str) -> pa.Array:
    grouped = pc.match_substring_regex(column, _GROUPED[mark])
    if grouped.true_count:
        joined = pc.replace_substring_regex(column, rf"[{_OTHER[mark]}]|{_SPACE}", "")
        column = pc.if_else(grouped, joined, column)
    return pc.replace_substring(column, ",", ".") if mark == "," else column
