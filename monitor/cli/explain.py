"""`trustmon explain`."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

import typer

from monitor.cli import reading
from monitor.cli.learning import learn_file
from monitor.cli.options import Config, Json
from monitor.formats import duration, moment, percent, plural, visible
from monitor.inputs.remote import DEFAULT_URL, Remote
from monitor.methods.questions import parse_given, parse_preferences

app = typer.Typer()

PATIENCE = 120.0  # seconds; a server's first answer waits for its libraries to load
MOST_OPERATIONS = 10


@app.command()
def explain(
    service: Annotated[str, typer.Argument(help="The service to explain.")],
    source: reading.Source = DEFAULT_URL,
    given: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE",
            help="A condition, such as region=eu or operation=chat. Repeatable.",
        ),
    ] = None,
    prefer: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=WEIGHT",
            help="Such as response_time=2, or price=-1 where less is better. Repeatable.",
        ),
    ] = None,
    user: Annotated[str | None, typer.Option(help="Answer for this user's calls.")] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="TIME", help="Explain the worst incident since then: 2h."),
    ] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME", help="And until then.")] = None,
    as_json: Json = False,
    config: Config = None,
    format: reading.Format = None,
    columns: reading.Columns = None,
    time_format: reading.TimeFormat = None,
    decimal: reading.Decimal = None,
    encoding: reading.Encoding = "utf-8",
) -> None:
    """Say what goes with a service's bad calls, and its trust given conditions or preferences."""
    from monitor.inputs.moments import read_range

    since, until = read_range(start, end, None, time.time())
    conditions, preferences = parse_given(given or ()), parse_preferences(prefer or ())
    if reading.is_server(source):
        terms: dict[str, Any] = {"service": service, "user": user, "given": given, "prefer": prefer}
        terms |= {"from": since, "to": until}
        query = urlencode({name: value for name, value in terms.items() if value}, doseq=True)
        answer = reading.ask(Remote(source, timeout=PATIENCE), f"/v1/explain?{query}", "summary")
    else:
        options = reading.file_options(format, columns, None, time_format, decimal, encoding)
        answer = learn_file(Path(source), config, options).explain(
            service, user, conditions, preferences, since, until
        )
    print(json.dumps(answer, indent=2) if as_json else "\n".join(map(visible, _lines(answer))))


def _lines(answer: dict[str, Any]) -> Iterator[str]:
    caller = f" from {answer['user']}" if answer["basis"] == "pair" else ""
    yield (
        f"{answer['service']}: {plural(answer['calls'], 'sampled call')}{caller},"
        f" {moment(answer['since'])} to {moment(answer['until'])} UTC"
    )
    if answer["user"] and not caller:
        yield f"{answer['user']} has too few sampled calls, so this rests on all users' calls."
    yield answer["summary"]
    for found in answer["findings"]:
        yield f"  {found['text']}: {_outcomes(found)}"
    yield from _operations(answer.get("operations", []))
    yield ""
    given = " and ".join(f"{name} = {value}" for name, value in answer["given"].items())
    yield f"Given {given} ({plural(answer['matching_calls'], 'call')}):" if given else "Overall:"
    trust, estimates = answer["trust"], answer["estimates"]
    weights = ", ".join(f"{name} {weight:g}" for name, weight in answer["preferences"].items())
    figures = {
        "trust, Bayesian network": percent(trust["bayesian"]),
        "trust, dependency network": percent(trust["dependency"]),
        "good share in the sample": percent(trust["observed"]),
        "trust by preferences": f"{percent(answer['preferred_trust'])} ({weights})",
        "expected response time": duration(estimates["response_time"]),
    }
    if estimates["throughput"] is not None:
        figures["expected throughput"] = f"{estimates['throughput']:,.1f} kbit/s"
    yield from (f"  {name:<27}{figure}" for name, figure in figures.items())


def _operations(operations: list[dict[str, Any]]) -> Iterator[str]:
    if operations:
        yield from ("", "By operation:")
    for each in operations[:MOST_OPERATIONS]:
        times = f"median {duration(each['response_time'])}, objective {duration(each['objective'])}"
        if each["first_token"] is not None:
            waited, limit = duration(each["first_token"]), duration(each["first_token_objective"])
            times += f"; first token {waited}, objective {limit}"
        yield f"  {each['operation'] or '(none)'}: {_outcomes(each)}; {times}"
    if rest := operations[MOST_OPERATIONS:]:
        yield f"  and {len(rest):,} more, which --json lists"


def _outcomes(counts: dict[str, Any]) -> str:
    calls, bad, failed = counts["calls"], counts["bad_calls"], counts["failed_calls"]
    return (
        f"{percent(bad / calls)} of {plural(calls, 'call')} bad"
        f" ({failed:,} failed, {bad - failed:,} too slow)"
    )
