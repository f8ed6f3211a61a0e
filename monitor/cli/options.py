"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Config = Annotated[
    Path | None, typer.Option("--config", envvar="TRUSTMON_CONFIG", help="A TOML file of settings.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
Seed = Annotated[int, typer.Option("--seed", min=0, help="Fixes every random choice.")]
Kafka = Annotated[
    str | None, typer.Option("--kafka", metavar="HOST:PORT", help="Kafka's bootstrap servers.")
]
Redis = Annotated[
    str | None, typer.Option("--redis", metavar="URL", help="Redis, as redis://HOST:PORT.")
]
Topic = Annotated[str | None, typer.Option("--topic", help="The Kafka topic of calls.")]
Namespace = Annotated[
    str | None, typer.Option("--namespace", help="Names this monitor's state in Kafka and Redis.")
]
State = Annotated[
    Path | None,
    typer.Option(
        "--state", metavar="DIR", help="The embedded mode's folder.", show_default=".trustmon"
    ),
]
