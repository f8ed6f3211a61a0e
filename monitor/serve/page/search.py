"""Find rows by the words that a person types, whatever their case, accents and quotes."""

import pyarrow as pa
import pyarrow.compute as pc

# Accents, once they stand apart from their letters, and every kind of quotation mark.
_IGNORED = r"[\p{Mn}\p{Pi}\p{Pf}\"'`\x{2BC}\x{201A}\x{201E}\x{2032}\x{300C}-\x{300F}]"
# The letters that Unicode does not take apart, and the dashes that editors put for a hyphen.
_PLAIN = {
    "ß": "ss",
    "ς": "\u03c3",
    "\u0131": "i",
    "ø": "o",
    "ł": "l",
    "đ": "d",
    "æ": "ae",
    "œ": "oe",
}
_PLAIN[r"\p{Pd}"] = "-"


def found_in(table: pa.Table, search: str, *texts: pa.ChunkedArray | pa.Array) -> pa.Table:
    """The rows that have every word of a search in one of their `texts`."""
    words = _folded(pa.array([search]))[0].as_py().split()
    if not words:
        return table
    rows = _folded(pc.binary_join_element_wise(*texts, " ", null_handling="replace"))
    for word in dict.fromkeys(words):
        found = pc.match_substring(rows, word)
        table, rows = table.filter(found), rows.filter(found)
    return table


def _folded(texts: pa.ChunkedArray | pa.Array) -> pa.ChunkedArray | pa.Array:
    texts = pc.replace_substring_regex(
        pc.utf8_lower(pc.utf8_normalize(texts, "NFKD")), _IGNORED, ""
    )
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        for letter, plain in _PLAIN.items():
            texts = pc.replace_substring_regex(texts, letter, plain)
    return texts
