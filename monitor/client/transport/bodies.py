"""A response's body, which ends its call when it has been read, breaks off or is dropped."""

from collections.abc import AsyncIterator, Callable, Iterator
from functools import cache
from typing import Any

from monitor.client.transport.models import Answer


class Body:
    """Passes chunks on as they come. `source` holds the connection."""

    def __init__(self, chunks: Any, source: Any, answer: Answer, untimed: bool) -> None:
        self._chunks, self._source = chunks, source
        self._answer: Answer | None = answer
        self._take: Callable[[bytes], None] = answer.take
        self._untimed = untimed

    def __iter__(self) -> Iterator[bytes]:
        try:
            for chunk in self._chunks:
                self._take(chunk)
                yield chunk
        except BaseException as error:
            self.end(error)
            raise
        self.end()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._chunks:
                self._take(chunk)
                yield chunk
        except BaseException as error:
            self.end(error)
            raise
        self.end()

    def close(self) -> None:
        self.end(GeneratorExit())
        self._source.close()

    async def aclose(self) -> None:
        self.end(GeneratorExit())
        await self._source.aclose()

    def end(self, error: BaseException | None = None) -> None:
        """Report the call, once."""
        answer, self._answer = self._answer, None
        if answer is None:
            return
        if error is None:
            answer.finish()
        left = not isinstance(error, Exception | None)
        if answer.failed:
            answer.call.end(ok=False)
        elif answer.is_whole or error is None or (left and self._untimed):
            answer.call.end(untimed=self._untimed or None)
        else:
            answer.call.end(error)


@cache
def body_class(library: Any) -> type[Body]:
    """Each library takes only streams of its own classes."""
    return type("Body", (Body, library.SyncByteStream, library.AsyncByteStream), {})
