"""What the transport knows of language models' APIs: their requests, and their answers."""

import json
import re

from monitor.client.call import Call

# Asking again has no effect but its price, and the providers' own SDKs do so.
_OPERATIONS = {
    "/chat/completions": "chat",
    "/responses": "chat",
    "/messages": "chat",
    "/completions": "text_completion",
    "/embeddings": "embeddings",
    "/moderations": "moderations",
    "/rerank": "rerank",
}
_FORM_MODEL = re.compile(rb'(\r\nContent-Disposition: form-data; name="model"\r\n\r\n)[^\r]*')
_USAGE = re.compile(rb'"(?:completion|output)_tokens"\s*:\s*(\d{1,12})')
_ERROR = re.compile(rb'\s*\{\s*"(?:error"\s*:\s*[{"]|type"\s*:\s*"(?:error|response\.failed)")')
_LAST = re.compile(rb'\s*\[DONE\]|"(?:message_stop|response\.completed|response\.incomplete)"')
_FINISHED = re.compile(rb'"finish_reason"\s*:\s*"\w')
# Usage comes near the end of an answer or of an event, and an event's type at its start.
_KEPT = 8192


def operation(path: str) -> str | None:
    """The operation that a POST to this path would be, if its body names a model."""
    return next((name for ending, name in _OPERATIONS.items() if path.endswith(ending)), None)


def renamed(body: bytes, model: str, is_form: bool) -> bytes:
    """Replace the model that a JSON object or a multipart form names, if it names one."""
    if is_form:
        return _FORM_MODEL.sub(lambda found: found[1] + model.encode(), body, count=1)
    try:
        document = json.loads(body)
    except ValueError:
        return body
    if not isinstance(document, dict) or document.get("model", model) == model:
        return body
    return json.dumps(document | {"model": model}, separators=(",", ":")).encode()


class Answer:
    """Reads any answer as it passes, and notes its size on the call."""

    failed = False
    is_whole = False
    """It has said that it is over, so a caller that stops reading has given nothing up."""

    def __init__(self, call: Call) -> None:
        self.call = call

    def take(self, chunk: bytes) -> None:
        self.call.bytes = (self.call.bytes or 0) + len(chunk)

    def finish(self) -> None:
        """The service has sent all that it will."""


class Completion(Answer):
    """A model's answer in one JSON document."""

    _tail = b""

    def take(self, chunk: bytes) -> None:
        self.failed = self.failed or (not self._tail and bool(_ERROR.match(chunk)))
        self._tail = (self._tail + chunk[-_KEPT:])[-_KEPT:]

    def finish(self) -> None:
        self.call.output_tokens = _tokens(self._tail)


class Events(Answer):
    """A model's answer as server-sent events. With no usage, each event counts as a token."""

    _line, _count, _usage, _finished = b"", 0, None, False

    def take(self, chunk: bytes) -> None:
        *lines, line = (self._line + chunk).split(b"\n")
        self._line = line if len(line) <= 2 * _KEPT else line[:_KEPT] + line[-_KEPT:]
        for line in lines:
            if line.startswith(b"data:"):
                self._event(line[5:])

    def finish(self) -> None:
        self.take(b"\n")
        self.failed = self.failed or not (self.is_whole or self._finished)

    def _event(self, data: bytes) -> None:
        if _ERROR.match(data):
            self.failed = True
            return
        self.call.mark_first_token()
        if _LAST.search(data, 0, 40):
            self.is_whole = True
        else:
            self._count += 1
            self._finished = self._finished or bool(_FINISHED.search(data))
        self._usage = _tokens(data) or self._usage
        self.call.output_tokens = self._usage or self._count or None


def _tokens(text: bytes) -> int | None:
    found = _USAGE.findall(text, max(text.rfind(b'"usage"'), 0)) if b'_tokens"' in text else None
    return int(found[0]) if found else None
