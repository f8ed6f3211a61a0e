"""`trustmon objectives`."""

import json
from pathlib import Path

import typer

from monitor.cli.learning import learn_file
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
)
from monitor.errors import InputError
from monitor.inputs.remote import DEFAULT_URL, Remote

app = typer.Typer(name="objectives", help="What a good call must achieve.", no_args_is_help=True)

MODELS = "# Language models get no response_time: theirs is learned, by the size of each answer.\n"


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
    """Propose objectives for each group and operation, and for each service in no group.

    It prints TOML for the --config file. Use a period in which the services were healthy.
    """
    from monitor.views.suggestions import ENOUGH_SUCCESSES, as_toml, is_model, suggest_objectives

    if is_server(source):
        services, operations = (
            ask(Remote(source), f"/v1/{name}", name)[name] for name in ("services", "operations")
        )
    else:
        options = file_options(format, column, None, time_format, decimal, encoding)
        monitor = learn_file(Path(source), config, options)
        services, operations = monitor.services().to_pylist(), monitor.operations().to_pylist()
    suggestions, has_models = (
        suggest_objectives(services, operations),
        any(map(is_model, operations)),
    )
    if not (suggestions or has_models):
        raise InputError(
            f"no service or operation has {ENOUGH_SUCCESSES} timed successes yet: gather more"
        )
    if as_json:
        typer.echo(json.dumps({"objectives": [each._asdict() for each in suggestions]}))
    else:
        typer.echo(MODELS * has_models + as_toml(suggestions), nl=False)
