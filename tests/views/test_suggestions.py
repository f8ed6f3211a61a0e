"""Suggested objectives load, and leave healthy calls good."""

import tomllib

import pandas as pd
import pytest

from monitor.settings import Settings
from monitor.views.suggestions import as_toml, suggest_objectives
from tests.engine.streams import row
from tests.views.traffic import EXPORT, api, emptied, models, watch


def suggested(*parts, **settings):
    monitor = watch(*parts, **settings)
    found = suggest_objectives(monitor.services().to_pylist(), monitor.operations().to_pylist())
    return tomllib.loads(as_toml(found))


def worst_share_in_time(monitor):
    rows = [*monitor.services().to_pylist(), *monitor.operations().to_pylist()]
    return min(
        each["good"] / successes
        for each in rows
        if (successes := each["calls"] - each["failures"] - each["unjudged"])
    )


@pytest.mark.parametrize("grouped", [True, False])
def test_exports_and_long_answers_stay_good_while_lookups_get_a_tight_objective(grouped):
    calls = pd.concat([api(), models(), emptied(since=900)])
    calls = calls if grouped else calls.assign(group=None)
    monitor = watch(calls, **suggested(calls))
    assert worst_share_in_time(monitor) > 0.99
    assert 0.15 < row(monitor.operations("api-2"), operation="GET /items")["objective"] < 0.3
    assert 0.15 < row(monitor.services(), service="pool-0")["objective"] < 0.3
    assert not row(monitor.operations("api-2"), operation=EXPORT)["objective_learned"]
    assert row(monitor.operations("llm-0"), operation="chat")["objective_learned"]


def test_a_suggestion_is_the_learned_objective_where_that_is_over_a_second():
    monitor, groups = watch(api(), models()), suggested(api(), models())["objectives"]["groups"]
    exports = min(
        row(monitor.operations(s), operation=EXPORT)["objective"] for s in ("api-1", "api-2")
    )
    first = min(monitor.operations(group="llm")["first_token_objective"].to_pylist())
    assert groups["api"]["operations"][EXPORT] == {"response_time": pytest.approx(exports, rel=0.1)}
    assert groups["llm"] == {"operations": {"chat": {"first_token": pytest.approx(first, rel=0.1)}}}


def test_a_model_gets_no_response_time_even_if_it_has_one_now_or_names_no_operation():
    configured = suggested(models().drop(columns="first_token"), objectives={"response_time": 5})
    assert configured == suggested(models().drop(columns="operation")) == {}


def test_a_member_with_no_operations_does_not_bind_the_rare_ones_of_its_group():
    calls = api(200)
    calls.loc[(calls["operation"] == EXPORT) & (calls.index % 3 > 0), "operation"] = "rare"
    plain = emptied(200).assign(group="api")
    settings = suggested(calls, plain)
    assert Settings(**settings).objectives.services["pool-0"].response_time < 0.3
    assert worst_share_in_time(watch(calls, plain, **settings)) == 1


@pytest.mark.parametrize(("factor", "is_good"), [(4, True), (50, False)])
def test_a_slower_member_gets_its_own_objective_within_reason(factor, is_good):
    calls = emptied(since=900)
    calls.loc[calls["service"] == "pool-1", "response_time"] *= factor
    monitor = watch(calls, **suggested(calls))
    assert row(monitor.services(), service="pool-0")["objective"] < 0.3
    assert (row(monitor.services(), service="pool-1")["trust"] > 0.9) == is_good
