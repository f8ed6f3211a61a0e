"""What the routes under `/v1/` that only read have in common."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic

from aiohttp import web

from monitor.engine.candidates import check_group
from monitor.engine.scores.choice import Question
from monitor.inputs.calls import DEFAULT_USER
from monitor.runtime.backend import T
from monitor.runtime.gathering import REQUEST_PASSES, Gatherer
from monitor.serve.reads import Reads
from monitor.serve.responses import JSON_TYPE, Reply, json_pieces
from monitor.views.shards import Shards
from monitor.views.totals import latest_time

Document = dict[str, Any]


async def answer(
    reads: Reads,
    request: web.Request,
    query: Callable[[Shards], Document],
    write: Callable[[Document], Iterator[bytes]] = json_pieces,
    content_type: str = JSON_TYPE,
    headers: dict[str, str] | None = None,
) -> web.Response:
    """Answer a request with checked parameters, and say for what time, and whether it is stale."""

    async def reply() -> Reply:
        kind = request.path, frozenset(request.query)
        document = await reads.query(kind, lambda s: query(s) | {"time": latest_time(s)})
        pieces = await reads.write(write(document | {"stale": reads.doubt()}))
        return Reply(pieces, content_type, headers or {})

    return (await reads.share(request.raw_path, reply)).response()


class Advice(Generic[T]):
    """Answers questions about groups, all that wait together, from the latest commit."""

    def __init__(
        self, reads: Reads, view: Callable[[Shards, Sequence[Question]], Sequence[T]]
    ) -> None:
        self._reads, self._view = reads, view
        self._gatherer = Gatherer(self._answer, REQUEST_PASSES)

    async def ask(self, group: str, user: str | None) -> tuple[T, Document]:
        """The view's answer, and the `time` and `stale` that go with it."""
        check_group(group)  # here, so that a mistake fails no other question
        return await self._gatherer.ask((group, user or DEFAULT_USER))

    async def _answer(self, questions: list[Question]) -> list[tuple[T, Document]]:
        distinct, found = list(dict.fromkeys(questions)), list[T]()

        def work(shards: Shards, deadline: float) -> float | None:
            while not found or (len(found) < len(distinct) and time.monotonic() < deadline):
                found.extend(self._view(shards, distinct[len(found) :]))
            return latest_time(shards)

        moment = {"time": await self._reads.turn(work), "stale": self._reads.doubt()}
        answers = dict(zip(distinct, found, strict=False))
        if len(found) < len(distinct):
            del questions[questions.index(distinct[len(found)]) :]
        return [(answers[question], moment) for question in questions]
