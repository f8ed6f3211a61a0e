"""`trustmon compile`, and as much of that as a first run needs."""

import sys

import typer

from monitor.errors import TrustmonError

app = typer.Typer()


@app.command("compile")
def compile_() -> None:
    """Compile the models now, so that no later command waits for that."""
    from monitor import rehearsal
    from monitor.cluster.kafka.unpacking import compile_ahead
    from monitor.engine.core.kernel import CACHED

    if not CACHED:
        raise TrustmonError("no folder can keep the compiled models: set NUMBA_CACHE_DIR")
    rehearsal.essentials()
    rehearsal.on_two_cores(rehearsal.answer, rehearsal.explain)
    compile_ahead()


def compile_on_first_run() -> None:
    """Compile what every run needs, unless that is kept, and tell a person at a terminal."""
    from monitor import rehearsal
    from monitor.engine.core.kernel import CACHED
    from monitor.engine.core.keys import was_cached

    if not was_cached():
        if sys.stderr.isatty():
            print("Compiling the models. Later runs skip this wait.", file=sys.stderr)
        if CACHED:
            rehearsal.essentials()
