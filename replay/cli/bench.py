"""`trustmon bench`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.options import Json, Seed
from monitor.cli.systems import require_unix
from monitor.errors import TrustmonError

app = typer.Typer()


class Size(StrEnum):
    smoke = "smoke"
    small = "small"
    large = "large"


@app.command()
def bench(
    cases: Annotated[list[str] | None, typer.Argument(help="Cases to run. Default: all.")] = None,
    size: Annotated[
        Size, typer.Option(help="smoke only shows that cases work; large is the full job.")
    ] = Size.small,
    data: Annotated[
        Path | None, typer.Option(help="WS-DREAM dataset 2. Default: synthetic data of its shape.")
    ] = None,
    cpu: Annotated[bool, typer.Option("--cpu", help="Count CPU time, on a busy machine.")] = False,
    runs: Annotated[
        int, typer.Option(min=1, help="Run each case so often, and show the median and the spread.")
    ] = 1,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 on a missed target.")] = False,
    list_cases: Annotated[bool, typer.Option("--list", help="Only list the cases.")] = False,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Measure speed and memory beside peers."""
    require_unix("bench")
    import json
    import os
    import platform
    from tempfile import TemporaryDirectory

    from rich.console import Console

    from replay.benchmarks.frame import Bench, Result
    from replay.benchmarks.frame.cases import load_cases
    from replay.benchmarks.frame.results import middle
    from replay.benchmarks.frame.table import results_table

    chosen = load_cases(cases or ())
    if list_cases:
        for name, case in chosen:
            print(f"{name:16}{str(case.__doc__).splitlines()[0]}")
        return
    results: list[tuple[str, Result]] = []
    failures = {}
    with TemporaryDirectory(prefix="trustmon-bench-") as folder:
        run = Bench(Path(folder), size.value, data, seed, cpu)
        if data:
            _ = run.dataset  # a wrong path fails once, not in every case
        for name, case in chosen:
            typer.echo(f"Running {name}", err=True)
            try:
                repeats = [list(case.run(run.again())) for _ in range(runs)]
                results.extend((name, middle(each)) for each in zip(*repeats, strict=True))
            except TrustmonError as error:
                failures[name] = str(error)
    facts = {
        "size": size.value,
        "data": str(data or "synthetic"),
        "clock": "cpu" if cpu else "wall",
        "seed": seed,
        "runs": runs,
        "machine": f"{platform.system()} {platform.machine()} with {os.cpu_count()} CPUs",
        "python": platform.python_version(),
    }
    if as_json:
        rows = [{"case": name} | result.as_dict() for name, result in results]
        print(json.dumps(facts | {"results": rows, "failures": failures}, indent=2))
    else:
        console = Console(width=None if Console().is_terminal else 160)
        console.print(results_table(results))
        print("; ".join(f"{key}: {value}" for key, value in facts.items()))
    if failures:
        raise TrustmonError(
            "; ".join(f"{name} did not finish: {why}" for name, why in failures.items())
        )
    if check and any(result.met is False for _, result in results):
        raise TrustmonError("a target was missed")
