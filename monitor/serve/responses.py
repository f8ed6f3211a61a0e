"""Answers: small ones at once, and large ones piece by piece."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec
import pyarrow as pa
from aiohttp import web

JSON_TYPE = "application/json"
PIECE_BYTES = 24 << 10
"""So much of a table takes about half a millisecond to write out."""
WHOLE_BYTES = 1 << 20
"""An answer up to this size is sent in one go."""


def json_response(document: object, status: int = 200) -> web.Response:
    """Encode a small document, in which NaN becomes null."""
    return web.Response(body=msgspec.json.encode(document), status=status, content_type=JSON_TYPE)


def json_pieces(document: Mapping[str, Any]) -> Iterator[bytes]:
    """Encode a document of any size. A field that is an Arrow table becomes a list of objects."""
    for number, (name, value) in enumerate(document.items()):
        yield b"%b%b:" % (b"," if number else b"{", msgspec.json.encode(name))
        if isinstance(value, pa.Table):
            yield b"["
            for place, rows in enumerate(row_pieces(value)):
                yield b"," * bool(place) + msgspec.json.encode(rows)[1:-1]
            yield b"]"
        else:
            yield msgspec.json.encode(value)
    yield b"}"


def row_pieces(table: pa.Table) -> Iterator[list[dict[str, Any]]]:
    """A table's rows, a few at a time."""
    count = max(PIECE_BYTES * len(table) // max(table.nbytes, 1), 1)
    for batch in table.to_batches():
        for start in range(0, len(batch), count):
            yield batch.slice(start, count).to_pylist()


@dataclass(frozen=True, slots=True)
class Reply:
    """An answer that any number of requests can be given."""

    pieces: list[bytes]
    content_type: str = JSON_TYPE
    headers: dict[str, str] = field(default_factory=dict)
    status: int = 200
    _sending: asyncio.Lock = field(default_factory=asyncio.Lock)

    def response(self) -> web.Response:
        is_small = sum(map(len, self.pieces)) <= WHOLE_BYTES
        return web.Response(
            body=b"".join(self.pieces) if is_small else self._send(),
            status=self.status,
            headers={"Content-Type": self.content_type, **self.headers},
        )

    async def _send(self) -> AsyncIterator[bytes]:
        for piece in filter(None, self.pieces):
            async with self._sending:  # one piece to one reader in each round of the event loop
                await asyncio.sleep(0)
            yield piece
