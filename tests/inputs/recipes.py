"""Find a recipe in the docs, run it, and ask a server what came of it."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
DEFAULT_URL = "http://127.0.0.1:9480"


def recipe(heading, language, page="inputs"):
    section = (DOCS / f"{page}.md").read_text().split(f"# {heading}\n")[1]
    return re.search(rf"```{language}\n(.*?)```", section, re.DOTALL)[1]


def command(line, *more):
    return [sys.executable, "-m", "monitor", *shlex.split(line)[1:], *map(str, more)]


def run(arguments, **options):
    done = subprocess.run(arguments, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


def counts(server, *names):
    listed = {row["service"]: row for row in server.get("/v1/services")["services"]}
    return [(listed[n]["calls"], listed[n]["failures"]) if n in listed else None for n in names]


def users(server):
    return {row["user"] for row in server.get("/v1/users")["users"]}
