"""What the spans of language models add: the size of an answer, and when it began."""

import re
from collections.abc import Collection
from typing import Any

from monitor.inputs.otlp import attributes
from monitor.inputs.otlp.attributes import Fields, positive

OPENINFERENCE = "openinference."
"""How the names of OpenInference's scopes begin. It writes a call as an internal span."""

_OPERATIONS = {"LLM": "chat", "EMBEDDING": "embeddings"}
_PARAMETERS = ("llm.invocation_parameters", "embedding.invocation_parameters")
_TRANSLATED = {
    "llm.provider": "gen_ai.provider.name",
    "llm.system": "gen_ai.provider.name",
    "llm.model_name": "gen_ai.request.model",
    "embedding.model_name": "gen_ai.request.model",
    "llm.token_count.completion": "gen_ai.usage.output_tokens",
}
_OWN = {"openinference.span.kind", *_PARAMETERS, *_TRANSLATED}
_REQUESTED_MODEL = re.compile(r'"model":\s*"([^"]+)"')
_CHUNK_EVENTS = (
    "First Token Stream Event",  # OpenInference
    "gen_ai.content.completion.chunk",  # OpenLLMetry
    "llm.content.completion.chunk",
)


def from_openinference(span: Any, wanted: Collection[str]) -> Fields | None:
    """Read a span's attributes under OpenTelemetry's names, or None if it called no model."""
    own = attributes.read(span, _OWN)
    if (operation := _OPERATIONS.get(own.get("openinference.span.kind", ""))) is None:
        return None
    fields = attributes.read(span, wanted)
    fields.setdefault("gen_ai.operation.name", operation)
    # Only a success has the model's name, so that name would give a service that never fails.
    for name in _PARAMETERS:
        if found := _REQUESTED_MODEL.search(str(own.get(name))):
            fields.setdefault("gen_ai.request.model", found[1])
    for name, usual in _TRANSLATED.items():
        if name in own:
            fields.setdefault(usual, own[name])
    return fields


def answer(span: Any, fields: Fields, duration: float) -> dict[str, float]:
    """Return a call's `output_tokens` and `first_token`, as far as the span has them."""
    sizes = {}
    if tokens := positive(fields.get("gen_ai.usage.output_tokens")):
        sizes["output_tokens"] = tokens
    seconds = positive(fields.get("gen_ai.response.time_to_first_chunk")) or _first_chunk(span)
    if seconds and seconds <= duration:  # else it is in some other unit
        sizes["first_token"] = seconds
    return sizes


def _first_chunk(span: Any) -> float | None:
    if not span.dropped_events_count:  # an SDK may drop the oldest
        for event in span.events or ():
            if event.name in _CHUNK_EVENTS and event.time_unix_nano:
                nanoseconds = positive(event.time_unix_nano - span.start_time_unix_nano)
                return nanoseconds and nanoseconds / 1e9
    return None
