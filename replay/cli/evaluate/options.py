"""Options that several evaluations share."""

from pathlib import Path
from typing import Annotated

import typer

Plots = Annotated[
    Path | None,
    typer.Option("--plots", metavar="FOLDER", file_okay=False, help="Save plots here, as PNG."),
]
Seeds = Annotated[
    int, typer.Option("--seeds", min=1, help="How many runs, with seeds counting up from --seed.")
]
