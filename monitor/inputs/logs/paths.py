"""Name the operations of many requests, whose paths nearly all differ by their ids."""

import pyarrow as pa
import pyarrow.compute as pc

from monitor.inputs.columns import byte_lengths
from monitor.inputs.matching import NOTHING, as_text, distinct_rows, only
from monitor.inputs.operations import LONGEST_TARGET, SUFFIX, WORDS, http_operation

_MANY = 400  # paths that Python names in the time that Arrow takes to compile the patterns
# Credentials, fragments, parameters and schemes bear on more than their own segment's name.
_KEPT = rf"^(?:{WORDS})(?:{SUFFIX})?$|[@#;]|:$"
_SLASH, _ZERO = pa.scalar("/"), pa.scalar("0")


def operations(methods: pa.Array | None, paths: pa.Array) -> pa.Array:
    """Give each row's `http_operation`, or null if it has no path."""
    encoded = paths.dictionary_encode()
    bare = pc.list_element(pc.split_pattern(encoded.dictionary, "?", max_splits=1), 0)
    alike = (_with_one_id(bare) if len(bare) > _MANY else bare).take(encoded.indices)
    rows, index = distinct_rows({"path": alike} | ({"method": methods} if methods else {}))
    names = [row["path"] and http_operation(row.get("method"), row["path"]) for row in rows]
    return as_text(names).take(index)


def _with_one_id(paths: pa.Array) -> pa.Array:
    """Write as 0 each id that its form gives away, which changes no operation's name."""
    whole = byte_lengths(paths) <= LONGEST_TARGET  # a longer one is named by its start alone
    segments = pc.split_pattern(only(paths, whole), "/")
    encoded = segments.values.dictionary_encode()
    distinct = encoded.dictionary
    suffixes = pc.extract_regex(distinct, f"(?P<suffix>{SUFFIX})$").flatten()[0]
    ids = pc.binary_join_element_wise(_ZERO, suffixes.fill_null(NOTHING), NOTHING)
    alike = pc.if_else(pc.match_substring_regex(distinct, _KEPT), distinct, ids)
    lists = pa.ListArray.from_arrays(segments.offsets, alike.take(encoded.indices))
    joined = pc.binary_join(lists, _SLASH)
    return joined if whole.all() else pc.if_else(whole, joined, paths)
