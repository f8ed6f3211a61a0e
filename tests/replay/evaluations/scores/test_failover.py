from functools import partial

import numpy as np
import pytest

from monitor.settings import Settings
from replay.evaluations.scores.failover import drive, evaluate, judge
from replay.evaluations.scores.failover.routers import Chooser, peer_routers
from replay.evaluations.scores.failover.world import World


@pytest.fixture(scope="module")
def world():
    return World(steps=300, gap=5.0, seed=0)


@pytest.fixture(scope="module")
def following(world):
    return judge(world, drive(world, partial(Chooser, settings=Settings())))


def test_calls_go_badly_as_often_as_the_truth_says():
    world = World(steps=2000, gap=1.0, seed=0)
    primary = world.standing.argmin(axis=1)
    bad = [~world.recording.good(world.call(step, primary)) for step in range(world.steps)]
    truth = world.bad_chance()[:, world.users, primary]
    assert np.mean(bad, axis=0) == pytest.approx(truth.mean(axis=0), abs=0.02)


def test_a_router_that_never_moves_pays_for_the_whole_outage(world):
    figures = judge(world, np.tile(world.standing.argmin(axis=1), (world.steps, 1)))
    assert (figures["failover_s"], figures["failback_s"]) == (450, 0)
    assert (figures["steady"], figures["outage"]) == pytest.approx((0.005, 1 / 3), abs=0.005)


def test_every_peer_runs_and_none_beats_the_oracle():
    def one_setting_each(gap):
        return {
            name: dict([next(iter(settings.items()))])
            for name, settings in peer_routers(gap).items()
        }

    rows = evaluate(one_setting_each, seeds=[0], steps=100).tables["methods"].rows
    assert [row["method"] for row in rows[::8]] == ["oracle", "oracle"]
    assert all(row["brownout"].mean < 0.17 for row in rows)  # what staying put costs


def test_following_choose_leaves_a_faulty_primary_and_returns_to_it(following):
    assert following["steady"] < 0.025
    assert max(following["outage"], following["brownout"], following["one_caller"]) < 0.06
    assert following["failover_s"] < 75
    assert following["failback_s"] < 450


def test_following_choose_costs_little_through_429s_a_hang_and_an_overload(world, following):
    staying = judge(world, np.tile(world.standing.argmin(axis=1), (world.steps, 1)))
    oracle = judge(world, world.best_picks())
    assert staying["overloaded"] == pytest.approx(0.5 / 3, abs=0.01)  # half, a third of the time
    for fault in "throttled", "hang", "overloaded":
        assert oracle[fault] < following[fault] < staying[fault] / 3
