"""Which service of a group a user should call next, over all shards."""

from collections.abc import Sequence

from monitor.engine.candidates import candidates
from monitor.engine.scores import choice
from monitor.engine.scores.choice import FORMS, Choice, Forms, Question
from monitor.inputs.calls import DEFAULT_USER
from monitor.views.shards import Shards


def choose(shards: Shards, group: str, user: str | None = None) -> Choice:
    """Order a group's services for a user. An unknown group has none."""
    return choose_for(shards, [(group, user or DEFAULT_USER)])[0]


def choose_for(shards: Shards, questions: Sequence[Question], forms: Forms = FORMS) -> list[Choice]:
    """Answer the first question, and as many more as are quick together. Ask again for the rest."""
    return choice.choose(
        questions, [candidates(shard.engine, questions) for shard in shards], forms
    )


def weigh_for(shards: Shards, questions: Sequence[Question]) -> list[dict[str, int]]:
    """Likewise for the weights, from 1 to 100, by which a proxy should spread a user's calls."""
    return choice.weigh([candidates(shard.engine, questions) for shard in shards])
