import numpy as np
import pytest

from replay.datasets.wsdream import Dataset
from replay.evaluations.scores import prediction
from replay.evaluations.scores.contest import Field
from replay.evaluations.scores.models import Method, Trial
from replay.evaluations.scores.peers.als import RobustAls
from replay.evaluations.scores.recordings import from_wsdream, pack
from replay.evaluations.scores.stack import STACK, TREES, Stack


def test_neighbours_tell_the_stack_what_a_few_factors_cannot(monkeypatch):
    monkeypatch.setitem(TREES, "max_iter", 40)
    random = np.random.default_rng(0)
    kinds = np.where(random.random((20, 20)) < 0.3, 5, 0.2)  # of users and of services
    seconds = np.tile(kinds, (4, 6)) * random.lognormal(0, 0.05, (80, 120))
    recording = from_wsdream(Dataset.of(seconds.astype(np.float32)[None]), objective=1.0)
    field = Field([STACK, Method("als", {"": RobustAls})])
    outcome = prediction.run(recording, field, 1, target="response_time", density=0.5, seed=0)
    stack, als = (found["mae"] for found in outcome.figures().values())
    assert stack < 0.7 * als


@pytest.mark.parametrize("calls", [0, 3, 12])
def test_the_stack_answers_from_few_calls(stage, monkeypatch, calls):
    monkeypatch.setitem(TREES, "max_iter", 2)
    model = Stack(Trial(stage, "response_time"))
    model.observe(pack(user=[0] * calls, response_time=2, ok=True))
    answers = model.predict(np.array([0, 2], "i4"), np.array([0, 2], "i4"), 0)
    assert answers == pytest.approx([2 * bool(calls)] * 2, rel=0.1)
