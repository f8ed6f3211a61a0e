"""Answer an operator's questions about one service with the two networks."""

import math
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import ValidationError

from monitor.errors import InputError
from monitor.formats import plural
from monitor.methods.findings import find_circumstances, find_newcomers
from monitor.methods.focus import Focus
from monitor.methods.networks.bayesian import learn_network
from monitor.methods.networks.dependency import DependencyNetwork, weighted_trust
from monitor.methods.networks.discretization import equal_frequency_cuts
from monitor.methods.networks.junction_tree import posterior
from monitor.methods.networks.levels import Column, context_column, preferred, qos_columns
from monitor.methods.networks.variables import OTHER, UNKNOWN, Variable, sizes_of
from monitor.methods.operations import by_operation, usual_times
from monitor.methods.sample import OWN_NAMES, Sample
from monitor.settings.methods import MethodsSettings

ENOUGH_FOR_A_PAIR = 100
"""With fewer sampled calls, a user's question is put to the service's network."""
ESTIMATE_BINS = 10
FEWEST_CALLS, FEWEST_BAD = 20, 5
"""With fewer sampled calls than either, finding nothing says nothing about an incident."""


def explain(
    samples: pa.Table,
    service: str,
    settings: MethodsSettings,
    focus: Focus,
    *,
    user: str | None = None,
    given: dict[str, str] | None = None,
    preferences: dict[str, float] | None = None,
) -> dict[str, Any]:
    """Say what goes with a service's bad calls, and its trust given conditions and preferences.

    It describes the calls in `focus`. `given` maps `operation` to a name, a context key to a label
    or a number, or a QoS variable to a level. The answer holds only JSON's types.
    """
    given = {name: str(value) for name, value in (given or {}).items()}
    rows, during, basis = _choose_rows(samples, service, user, focus)
    whole, sample = Sample(samples.take(rows)), Sample(samples.take(rows[during]))
    is_caller = basis == "service" and user in whole.table["user"].to_numpy()
    conditions = given | ({"user": user} if user and is_caller else {})
    # The states are those of earlier calls too, so that a question may name any of them.
    circumstances = [
        Column(variable, codes[during]) for variable, codes in _circumstances(whole, conditions)
    ]
    # Levels are cut on all services' calls, as they are for the services' scores.
    levels = qos_columns(Sample(samples))
    qos = [Column(variable, codes[rows[during]]) for variable, codes in levels]
    columns = {column.variable.name: column for column in circumstances + qos}
    evidence = {name: _state(columns, name, value) for name, value in conditions.items()}
    matching = np.ones(len(sample), bool)
    for name, state in evidence.items():
        matching &= columns[name].codes == state

    asked = circumstances + [column for column in qos if column.variable.name in evidence]
    good = Column(Variable("good", ("no", "yes")), sample.good.astype(int))
    chance, estimates, bayesian_edges = _ask_bayesian([*asked, good], sample, evidence, matching)
    _, draws, _ = _ask_dependency([*asked, good], evidence)
    variables, qos_draws, dependency_edges = _ask_dependency(circumstances + qos, evidence)
    preferences = _check_preferences(preferences, columns) or settings.preferences
    utilities, weights = preferred(variables, preferences)
    times = sample.numbers("time")
    is_missed = bool(times.max() < focus.start)
    findings = [] if is_missed else _find(sample, whole, during, focus)
    for finding in findings:
        confirmed = any([name, "good"] in bayesian_edges for name in finding["where"])
        finding["networks"] = ["dependency", *["bayesian"] * confirmed]
    bad = int((~sample.good).sum())
    needed = FEWEST_BAD if _is_about_bad_calls(focus) else 0
    too_few = not findings and (is_missed or len(sample) < FEWEST_CALLS or bad < needed)
    return {
        "service": service,
        "user": user,
        "basis": basis,
        "calls": len(sample),
        "bad_calls": bad,
        "since": float(times.min()),
        "until": float(times.max()),
        "incident": focus.kind,
        "too_few": too_few,
        "summary": _summarize(sample, findings, focus, too_few),
        "variables": list(columns),
        "findings": findings,
        "operations": by_operation(sample),
        "given": conditions,
        "matching_calls": int(matching.sum()),
        "trust": {
            "bayesian": chance,
            "dependency": float(draws[..., -1].mean()),
            "observed": float(sample.good[matching].mean()) if matching.any() else None,
        },
        "estimates": estimates,
        "preferences": {variables[i].name: preferences[variables[i].name] for i in weights},
        "preferred_trust": _or_none(weighted_trust(qos_draws, utilities, weights)),
        "levels": {
            variable.name: {
                name: float((qos_draws[..., index] == state).mean())
                for state, name in enumerate(variable.states)
            }
            for index, (variable, _) in enumerate(qos, len(circumstances))
        },
        "edges": {"bayesian": bayesian_edges, "dependency": dependency_edges},
    }


def _choose_rows(
    samples: pa.Table, service: str, user: str | None, focus: Focus
) -> tuple[np.ndarray, np.ndarray, str]:
    """The rows up to the focus's end, which of them are in it, and whose calls they are."""
    is_own = pc.equal(samples["service"], service).to_numpy()
    if not is_own.any():
        raise InputError(
            f"no calls to {service!r} are among the recent sampled ones: check the name"
        )
    times = samples["time"].to_numpy()
    # Outside an incident of bad calls, the extra ones would make those look more common.
    is_fair = ~samples["extra"].to_numpy() | (_is_about_bad_calls(focus) & (times >= focus.start))
    usable = is_own & is_fair & (times <= focus.end)
    during = usable & (times >= focus.start)
    if focus.kind and not during.any():  # the summary says so, and the networks can still answer
        during = usable
    if not during.any():
        raise InputError(
            f"too few calls to {service!r} are sampled from then: the sample holds only recent ones"
        )
    theirs = samples["user"].to_numpy() == user
    is_pair = bool(user) and (during & theirs).sum() >= ENOUGH_FOR_A_PAIR
    rows = np.flatnonzero(usable & theirs if is_pair else usable)
    return rows, during[rows], "pair" if is_pair else "service"


def _circumstances(sample: Sample, conditions: dict[str, str]) -> list[Column]:
    operations = {"operation": sample.operation} if sample.has_operations else {}
    named = operations | sample.context | {"user": sample.table["user"].to_numpy()}
    return [context_column(name, values, conditions.get(name)) for name, values in named.items()]


def _find(sample: Sample, whole: Sample, during: np.ndarray, focus: Focus) -> list[dict[str, Any]]:
    findings = find_circumstances(_circumstances(sample, {}), sample.good, sample.ok)
    if findings or not focus.kind or during.all():
        return findings
    return find_newcomers(_circumstances(whole, {}), whole.good, whole.ok, during)


def _state(columns: dict[str, Column], name: str, value: str) -> int:
    if name not in columns:
        raise InputError(f"these calls have no {name!r}: ask about one of {', '.join(columns)}")
    variable = columns[name].variable
    if value in variable.states:
        return variable.states.index(value)
    if name not in OWN_NAMES and variable.cuts is not None and variable.means is not None:
        number = pd.to_numeric(value, errors="coerce")
        state = int(np.searchsorted(variable.cuts, number))
        is_range = variable.states[state].endswith("]")
        if np.isfinite(number) and (is_range or math.isclose(number, variable.means[state])):
            return state
    known = ", ".join(state for state in variable.states[:20] if state != OTHER)
    raise InputError(f"no sampled call has {name} = {value!r}: it takes values such as {known}")


def _check_preferences(
    preferences: dict[str, float] | None, columns: dict[str, Column]
) -> dict[str, float] | None:
    if not preferences:
        return None
    numbers = [name for name, column in columns.items() if column.variable.cuts is not None]
    if unknown := [name for name in preferences if name not in numbers]:
        raise InputError(f"cannot prefer {unknown[0]!r}: choose among {', '.join(numbers)}")
    try:
        return MethodsSettings(preferences=preferences).preferences
    except ValidationError as error:
        raise InputError(f"preferences: {error.errors()[0]['msg']}") from None


def _unpack(
    columns: list[Column], evidence: dict[str, int]
) -> tuple[list[Variable], np.ndarray, np.ndarray]:
    variables = [column.variable for column in columns]
    held = np.array([evidence.get(variable.name, UNKNOWN) for variable in variables])
    return variables, np.column_stack([column.codes for column in columns]), held


def _ask_bayesian(
    columns: list[Column], sample: Sample, evidence: dict[str, int], matching: np.ndarray
) -> tuple[float, dict[str, float | None], list[list[str]]]:
    """The chance of a good call, the expected QoS of a success, and the network's edges."""
    # Times are relative to their operation's, or a rare slow one would share a bin with others.
    usual = usual_times(sample)
    relative = sample.response_time / np.where(usual, usual, 1)
    measures = {"response_time": relative, "throughput": sample.throughput}
    units = {"response_time": pd.Series(usual[matching] if matching.any() else usual).mean()}
    binned = [
        Column.of(
            Variable.of_numbers(f"{name} bin", values, equal_frequency_cuts(values, ESTIMATE_BINS)),
            values,
        )
        for name, values in measures.items()
    ]
    variables, codes, held = _unpack(columns + binned, evidence)
    # Causes come before effects: circumstances, then the outcome, then its measures.
    model = learn_network(codes, sizes_of(variables), range(len(variables)))
    chance = float(posterior(model, len(columns) - 1, held[None])[0, 1])
    estimates: dict[str, float | None] = dict.fromkeys(measures)
    for index, (name, values) in enumerate(measures.items(), len(columns)):
        if not np.isnan(values).all():
            expected = variables[index].expect(posterior(model, index, held[None]))[0]
            estimates[name] = _or_none(float(expected * units.get(name, 1)))
    return chance, estimates, [[variables[a].name, variables[b].name] for a, b in model.edges()]


def _ask_dependency(
    columns: list[Column], evidence: dict[str, int]
) -> tuple[list[Variable], np.ndarray, list[list[str]]]:
    """The variables, Gibbs samples of them, and the network's edges."""
    variables, codes, held = _unpack(columns, evidence)
    network = DependencyNetwork(codes, sizes_of(variables))
    edges = [[variables[a].name, variables[b].name] for a, b in network.edges]
    return variables, network.sample(held), edges


def _summarize(sample: Sample, findings: list[dict[str, Any]], focus: Focus, too_few: bool) -> str:
    bad, calls = (~sample.good).sum(), len(sample)
    when = " of the incident" if focus.kind else ""
    if findings:
        first = findings[0]
        return (
            f"Bad calls go with {first['text']}: {first['bad_share']:.0%} of {first['calls']:,}"
            f" sampled calls{when}, against {first['bad_share_elsewhere']:.0%} elsewhere."
            f" {_how_bad(first['bad_calls'], first['failed_calls'])}"
        )
    if too_few:
        counts = f"{plural(calls, 'call')}, {bad:,} bad"
        if sample.numbers("time").max() < focus.start:
            counts = "none, so the figures are from before it"
        return f"Too few calls{when} are sampled to say: {counts}.{_why_none_is_bad(focus)}"
    if not bad:
        return f"None of the {calls:,} sampled calls{when} was bad.{_why_none_is_bad(focus)}"
    varied = [column.variable for column in _circumstances(sample, {})]
    names = [variable.name for variable in varied if len(variable.states) > 1]
    reason = (
        f"no link with {', '.join(names)} stands out from chance"
        if names
        else "no two users or context values recur enough to be compared"
    )
    return f"{bad:,} of {calls:,} sampled calls{when} were bad, and {reason}."


def _is_about_bad_calls(focus: Focus) -> bool:
    return bool(focus.kind) and not _why_none_is_bad(focus)


def _why_none_is_bad(focus: Focus) -> str:
    if focus.cause == "refusals":
        return " Its alert is about refusals, which are not judged, and so not sampled."
    return " Its alert is about calls that are slower, but in time." * (
        focus.kind == "LatencyShift"
    )


def _how_bad(bad: int, failed: int) -> str:
    if failed == bad:
        return "The bad ones failed."
    return (
        f"{failed:,} failed, and {bad - failed:,} were too slow."
        if failed
        else "The bad ones were too slow."
    )


def _or_none(value: float) -> float | None:
    return None if math.isnan(value) else value
