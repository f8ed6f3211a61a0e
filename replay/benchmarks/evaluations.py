"""Each `trustmon evaluate` command with its peers, for one seed."""

from collections.abc import Iterator
from typing import Any

import typer

from replay.benchmarks.frame import Bench, Result
from replay.cli.evaluate import app
from replay.datasets import synthetic, wsdream

SHORT = {"seeds": 1, "runs": 1, "draws": 2, "steps": 100}
"""Options that shorten an evaluation. The large size takes only the first."""
OF_ONE_SLICE = ("classifiers", "factorization", "networks")
IN_REAL_TIME = "routing"
"""Its length is set by its scenario, not by our speed."""


def run(bench: Bench) -> Iterator[Result]:
    slices, users, services = bench.pick((24, 142, 30), (24, 142, 200), (64, 142, 4500))
    whole = wsdream.load(bench.data) if bench.data else synthetic.generate(slices, users, services)
    part = whole.select(slice(slices), slice(users), slice(services))
    timed = synthetic.write(part, bench.folder / "evaluations")
    matrix = synthetic.write(part.select(slice(1)), bench.folder / "evaluations-matrix")
    short = {"seeds": 1} if bench.size == "large" else SHORT
    group: Any = typer.main.get_group(app)
    for name, command in group.commands.items():
        if name == IN_REAL_TIME:
            continue
        takes = {parameter.name for parameter in command.params}
        words = [f"--{option}={value}" for option, value in short.items() if option in takes]
        path = [matrix if name in OF_ONE_SLICE else timed] if takes & {"path", "paths"} else []
        done = bench.command("evaluate", name, *path, *words, "--json")
        yield Result(" ".join([name, *words]), done.seconds, "s")
