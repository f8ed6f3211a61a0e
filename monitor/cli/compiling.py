"""Explain the long wait of a first run."""

import sys


def announce_compiling() -> None:
    """Tell a person at a terminal, once, when numba finds no cached kernel."""
    if not sys.stderr.isatty():
        return
    from numba.core import event

    class Notice(event.Listener):
        given = False

        def on_start(self, _: event.Event) -> None:
            if not self.given:
                self.given = True
                print("Compiling the models. Later runs skip this half minute.", file=sys.stderr)

        def on_end(self, _: event.Event) -> None:
            pass

    event.register("numba:compile", Notice())
