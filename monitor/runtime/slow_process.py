"""The slow lane's subprocess. It answers tasks until its input closes, as at its parent's death."""

import os
import struct
import sys
from contextlib import suppress
from typing import Any

import msgspec
import pyarrow as pa

from monitor.errors import InputError
from monitor.inputs.ipc import encode_arrow
from monitor.methods.focus import Focus
from monitor.settings.methods import MethodsSettings

LENGTH = struct.Struct("<Q")


class Question(msgspec.Struct):
    service: str
    focus: Focus
    user: str | None
    given: dict[str, str] | None
    preferences: dict[str, float] | None


class Task(msgspec.Struct):
    """Samples to explain a service from or, with no question, to score all services from."""

    settings: str
    samples: bytes
    question: Question | None


class Answer(msgspec.Struct):
    tables: list[bytes] = []
    explanation: dict[str, Any] = {}
    refusal: str | None = None


def frame(message: Task | Answer) -> bytes:
    body = msgspec.msgpack.encode(message)
    return LENGTH.pack(len(body)) + body


def to_table(data: bytes) -> pa.Table:
    return pa.ipc.open_stream(data).read_all()


def _answer(task: Task) -> Answer:
    from monitor.methods.explanation import explain
    from monitor.methods.scoring import score_services

    samples, settings = to_table(task.samples), MethodsSettings.model_validate_json(task.settings)
    if task.question is None:
        return Answer(tables=[encode_arrow(table) for table in score_services(samples, settings)])
    try:
        question = msgspec.structs.asdict(task.question)
        return Answer(explanation=explain(samples, settings=settings, **question))
    except InputError as error:
        return Answer(refusal=str(error))


def _serve() -> None:
    os.nice(10)
    tasks, answers, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    with suppress(BrokenPipeError):
        while prefix := tasks.read(LENGTH.size):
            task = msgspec.msgpack.decode(tasks.read(*LENGTH.unpack(prefix)), type=Task)
            answers.write(frame(_answer(task)))
            answers.flush()


if __name__ == "__main__":
    _serve()
