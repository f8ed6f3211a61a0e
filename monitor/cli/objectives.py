"""`trustmon objectives`."""

import json
from pathlib import Path

import typer

from monitor.cli.options import Config, Json
from monitor.cli.reading import (
    Columns,
    Decimal,
    Encoding,
    Format,
    Source,
    TimeFormat,
    ask,
    file_options,
    is_server,
    print_faults,
)
from monitor.errors import InputError
from monitor.inputs.remote import DEFAULT_URL, Remote

app = typer.Typer(name="objectives", help="What a good call must achieve.", no_args_is_help=True)


@app.command()
def suggest(
    source: Source = DEFAULT_URL,
    format: Format = None,
    column: Columns = None,
    time_format: TimeFormat = None,
    decimal: Decimal = None,
    encoding: Encoding = "utf-8",
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Propose a response-time objective for each group, and for each service in none.

    It prints TOML for the --config file. Use a period in which the services were healthy.
    """
    from monitor.inputs.files import FieldReader, scan_calls
    from monitor.inputs.summary import Summary
    from monitor.settings import load_settings
    from monitor.views.objectives import ENOUGH_SUCCESSES, as_toml, suggest_objectives

    if is_server(source):
        services = [
            row | {"successes": row["calls"] - row["failures"] - row["unjudged"]}
            for row in ask(Remote(source), "/v1/services", "services")["services"]
        ]
    else:
        options = file_options(format, column, None, time_format, decimal, encoding)
        reader = FieldReader(load_settings(config).inputs, options)
        summary = Summary(scan_calls(Path(source), reader), ["group", "service"])
        print_faults(summary)
        services = summary.rows()
    suggestions = suggest_objectives(services)
    if not suggestions:
        raise InputError(f"no service has {ENOUGH_SUCCESSES} successful calls yet: gather more")
    if as_json:
        typer.echo(json.dumps({"objectives": [each._asdict() for each in suggestions]}))
    else:
        typer.echo(as_toml(suggestions), nl=False)
