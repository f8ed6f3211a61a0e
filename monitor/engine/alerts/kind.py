"""The shape of a kind of alert."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

from monitor.engine.core.kernel import Record
from monitor.engine.core.state import State

SERVICES, USERS, GROUPS, STREAM = "services", "users", "groups", "stream"
"""The tables that hold the subjects of alerts."""

Figures = dict[str, Any]
"""Some of an alert's fields, such as `onset`, `before`, `after` and `calls`."""


class Finding(NamedTuple):
    """What a kind makes of one subject. With no `cause`, nothing is wrong."""

    cause: str | None = None
    lasting: bool = True
    recovering: bool = False
    resolution: str = "recovered"
    """Why a firing alert ends, when nothing is wrong."""
    review_at: float = 0.0
    """When to look again, even if the evidence does not turn."""
    reach: Figures | None = None
    """The callers that are hit now, if the evidence will not show them afterwards."""


class Firing(NamedTuple):
    """A subject's firing alert of one kind."""

    row: int
    cause: str
    onset: float


class Kind(ABC):
    """Reads the evidence about a subject and keeps nothing, so it has no stored state of its own.

    It is asked whenever that evidence turns. The class's name is the alert's `kind`.
    """

    title: ClassVar[str]
    subjects: ClassVar[str]
    pages: ClassVar[bool] = False
    """Whether it becomes critical once it has lasted."""
    prompts: Any = None
    """A method, if any, that marks further calls after which to ask it about their subjects."""

    def __init__(self, state: State) -> None:
        self.state = state

    @property
    def stream(self) -> Record:
        return self.state.stream["evidence"][0]

    @abstractmethod
    def check(self, row: int, subject: Record, firing: dict[str, Firing]) -> Finding:
        """Judge a subject by its evidence, given its firing alerts by kind."""

    @abstractmethod
    def figures(self, row: int, subject: Record, cause: str) -> Figures:
        """Describe the trouble as it stands. `onset` and `before` stay as they were first given."""

    @abstractmethod
    def summarize(self, alert: dict[str, Any], words: dict[str, str]) -> str:
        """Say what is wrong in a sentence or two, from an alert's fields and `wording.words`."""
