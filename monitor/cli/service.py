"""`trustmon service`: change what a server knows of a service."""

from typing import Annotated
from urllib.parse import urlencode

import typer

from monitor.cli.silence import Server
from monitor.formats import visible
from monitor.inputs.remote import DEFAULT_URL, Remote

app = typer.Typer(
    name="service",
    help="Change what a server knows of a service.",
    epilog="A server with tokens needs the report token in TRUSTMON_TOKEN.",
    no_args_is_help=True,
)


@app.command()
def delete(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="Each service's name.")],
    server: Server = DEFAULT_URL,
) -> None:
    """Forget services, with their scores and their history, for good.

    One that is called again starts anew, so mend its name where it is reported first.
    """
    for name in names:
        query = urlencode({"service": name}, errors="replace")
        Remote(server).ask("DELETE", f"/v1/services?{query}", "deleted")
        print(f"Deleted {visible(name)}")
