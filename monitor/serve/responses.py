"""JSON answers."""

from typing import Any

import msgspec
import pyarrow as pa
from aiohttp import web


def json_response(document: object, status: int = 200) -> web.Response:
    """Encode a document, in which an Arrow table becomes a list of objects and NaN becomes null."""
    body = msgspec.json.encode(document, enc_hook=_rows)
    return web.Response(body=body, status=status, content_type="application/json")


def _rows(table: pa.Table) -> list[dict[str, Any]]:
    return table.to_pylist()
