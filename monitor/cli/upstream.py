"""`trustmon upstream`."""

import shlex
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.silence import Server
from monitor.client.nginx import Upstreams
from monitor.errors import TrustmonError
from monitor.formats import visible
from monitor.inputs.remote import DEFAULT_URL, Remote

app = typer.Typer()


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise typer.BadParameter(f"{error} in {command!r}") from None


@app.command(epilog="A server with tokens needs its read token in TRUSTMON_TOKEN.")
def upstream(
    source: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="Your own `upstream` blocks.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file that nginx includes.")],
    server: Server = DEFAULT_URL,
    user: Annotated[
        str | None, typer.Option(metavar="NAME", help="As given to `trustmon tail`.")
    ] = None,
    check: Annotated[str, typer.Option(metavar="COMMAND", help="Checks a new file.")] = "nginx -t",
    reload: Annotated[
        str, typer.Option(metavar="COMMAND", help="Has nginx take it.")
    ] = "nginx -s reload",
    interval: Annotated[
        float, typer.Option(min=0.1, max=86_400, metavar="SECONDS", help="Between updates.")
    ] = 5,
    once: Annotated[bool, typer.Option("--once", help="Update the file once, and exit.")] = False,
) -> None:
    """Keep the weights of nginx's upstream servers current."""
    upstreams = Upstreams(
        source, out, Remote(server, timeout=10), user, _words(check), _words(reload)
    )
    is_first, said = True, set[str]()
    with suppress(KeyboardInterrupt):
        while True:
            notes: list[str] = []
            try:
                if upstreams.update(notes.append):
                    typer.echo(f"Updated {visible(str(out))}")
            except (TrustmonError, OSError) as error:
                if is_first:  # a mistake in the options
                    raise
                notes.append(str(error))
            # A lasting problem is told once, although the figures in it change.
            for note in notes:
                if note.partition(":")[0] not in said:
                    typer.echo(f"trustmon: {visible(note)}", err=True)
            if once:
                return
            is_first, said = False, {note.partition(":")[0] for note in notes}
            time.sleep(interval)
