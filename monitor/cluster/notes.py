"""What a front tells the learners, in a header of a record in the topic of calls."""

import logging
from functools import lru_cache
from typing import Annotated

import msgspec

from monitor.inputs.calls import MAX_ROWS
from monitor.inputs.silences import MAX_ID_BYTES, Silence

HEADER = "trustmon"
_MOST_BYTES = 64 << 10

Reason = Annotated[str, msgspec.Meta(pattern=r"^[a-z_]{1,40}$")]
Count = Annotated[int, msgspec.Meta(ge=1, le=MAX_ROWS)]

log = logging.getLogger(__name__)


class Note(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """It travels with the calls, so it is as durable as they are, and keeps its place."""

    rejected: Annotated[dict[Reason, Count], msgspec.Meta(max_length=40)] = {}
    """How many rows the front refused, by reason."""
    retire: Annotated[str, msgspec.Meta(max_length=1000)] | None = None
    """A service to retire."""
    delete: Annotated[str, msgspec.Meta(max_length=1000)] | None = None
    """A service to forget."""
    silence: Silence | None = None
    unsilence: Annotated[str, msgspec.Meta(max_length=MAX_ID_BYTES)] | None = None
    """The id of a silence to end."""

    @property
    def is_change(self) -> bool:
        """Whether it holds an operator's change, which every shard must make at this place."""
        return (self.retire, self.delete, self.silence, self.unsilence) != (None,) * 4

    def header(self) -> tuple[str, bytes]:
        return HEADER, msgspec.json.encode(self)


def note_of(value: bytes) -> Note | None:
    """The note in a record's header. Another program's header of the same name is none."""
    if len(value) > _MOST_BYTES:
        _warn_once("it is too long")
        return None
    try:
        return msgspec.json.decode(value, type=Note)
    except (ValueError, RecursionError) as error:
        _warn_once(str(error)[:200])
        return None


@lru_cache(maxsize=100)
def _warn_once(problem: str) -> None:
    log.warning("ignoring a record's header %r: %r", HEADER, problem)
