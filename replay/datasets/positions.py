"""How an option names a part of a dataset."""

import re


def parse_positions(text: str) -> slice | None:
    """Read N as the first N, and A:B as A up to but not B. None if it is neither."""
    if not (match := re.fullmatch(r"(?:(\d*):)?(\d*)", text)):
        return None
    return slice(*(int(bound) if bound else None for bound in match.groups()))
