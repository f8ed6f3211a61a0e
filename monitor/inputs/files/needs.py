"""What a file cannot say itself, and the options that would."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from monitor.errors import InputError
from monitor.inputs.file_options import FileOptions


@dataclass(frozen=True)
class Need:
    """One option that a file needs."""

    message: str
    guess: Mapping[str, Any] = field(default_factory=dict)
    """Values of `FileOptions` with which to read on, only to find what else is needed."""

    def tried(self, options: FileOptions) -> FileOptions:
        """Add the guess to the options."""
        more = {
            "columns": {**options.columns, **self.guess.get("columns", {})},
            "ignored": (*options.ignored, *self.guess.get("ignored", ())),
        }
        return replace(options, **{**self.guess, **more})


class OptionsNeededError(InputError):
    """A file cannot be read without options. `remark` ends the message."""

    def __init__(self, needs: Sequence[Need], remark: str = "") -> None:
        self.needs, self.remark = needs, remark
        messages = [need.message for need in needs]
        if len(needs) == 1:
            super().__init__("; ".join(filter(None, [*messages, remark])))
        else:
            listing = "".join(f"\n  - {message}" for message in messages)
            super().__init__(f"it needs several options:{listing}\n{remark}".rstrip())
