"""Keep the weights in an nginx `upstream` file current.

The operator's own file says which servers there are. Only numbers come from the monitor, so no
reported name ever reaches nginx's configuration.
"""

import re
import socket
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from monitor.atomic import replacing
from monitor.errors import SettingsError, TrustmonError, UnavailableError
from monitor.inputs.remote import Remote

FULL = 100
# A reload starts new workers and drops idle connections, so small moves wait for a large one.
LEAST_MOVE, LEAST_POINTS = 0.25, 3
COMMAND_SECONDS = 60

_TOKEN = re.compile(r"""#.*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[;{}]|(?:\$\{\w+\}|[^\s;{}])+""")
_WEIGHT = re.compile(r"weight=(0*[1-9]\d{0,8})")


@dataclass(frozen=True)
class Member:
    """A `server` line of an `upstream` block."""

    group: str
    address: str
    weight: int
    span: tuple[int, int]
    """Where its weight is written, or would be."""


def members(text: str) -> Iterator[Member]:
    """Find the servers of each upstream in some of nginx's configuration."""
    group, words = None, []
    for token in _TOKEN.finditer(text):
        if token[0] not in (";", "{", "}"):
            words += [token] * (not token[0].startswith("#"))
            continue
        names = [word[0].strip("\"'") for word in words]
        if token[0] != ";":
            group = names[1] if len(names) == 2 and names[0] == "upstream" else None
        elif group and len(names) > 1 and names[0] == "server":
            weight, span = 1, (words[-1].end(), words[-1].end())
            for word, name in zip(words, names, strict=True):
                if given := _WEIGHT.fullmatch(name):
                    weight, span = int(given[1]), word.span()
            yield Member(group, names[1], weight, span)
        words = []


def render(text: str, weights: dict[Member, int]) -> str:
    """Multiply each server's own weight by its percentage."""
    pieces, done = [], 0
    for member, percent in weights.items():
        start, end = member.span
        pieces += [text[done:start], " " * (start == end), f"weight={member.weight * percent}"]
        done = end
    return "".join([*pieces, text[done:]])


def _logged_names(address: str) -> list[str]:
    """nginx logs the address that it connected to, with its port, and never a host's name."""
    names = [address]
    if address.startswith("unix:"):
        return names
    with suppress(ValueError, OSError):
        parts = urlsplit(f"//{address}")
        port = parts.port or 80
        hosts = {str(found[-1][0]) for found in socket.getaddrinfo(parts.hostname, port)}
        names += [f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host in hosts]
    return names


class Upstreams:
    """Writes `source` to `out` with the monitor's weights, and has nginx take it."""

    def __init__(
        self,
        source: Path,
        out: Path,
        remote: Remote,
        user: str | None,
        check: Sequence[str],
        reload: Sequence[str],
    ) -> None:
        if source.resolve() == out.resolve():
            raise SettingsError("--out must be another file, so that your own weights are kept")
        self._source, self._out, self._remote, self._user = source, out, remote, user
        self._commands = check, reload

    def update(self, warn: Callable[[str], None]) -> bool:
        """Say whether nginx was reloaded. Without fresh weights, only the source's edits count."""
        text = _read(self._source)
        servers = list(members(text))
        if not servers:
            raise SettingsError(f"{self._source} has no `upstream` block with a `server`")
        before = _read(self._out) if self._out.exists() else None
        written = {(each.group, each.address): each.weight for each in members(before or "")}
        held = {
            each: min(written.get((each.group, each.address), 0) // each.weight or FULL, FULL)
            for each in servers
        }
        wanted = held | self._advice(servers, warn)
        if before == render(text, held) and not any(
            map(_has_moved, held.values(), wanted.values())
        ):
            return False
        self._install(render(text, wanted), before)
        return True

    def _advice(self, servers: list[Member], warn: Callable[[str], None]) -> dict[Member, int]:
        advice = {}
        for group in dict.fromkeys(each.group for each in servers):
            query = urlencode({"group": group} | ({"user": self._user} if self._user else {}))
            try:
                answer = self._remote.ask("GET", f"/v1/weights?{query}", "weights")
            except UnavailableError as error:
                answer = {"stale": str(error)}
            if doubt := answer["stale"] or (not answer["weights"] and "it has had no recent calls"):
                warn(f"keeping the weights of {group}: {doubt}")
                continue
            for each in (each for each in servers if each.group == group):
                known = filter(None, map(answer["weights"].get, _logged_names(each.address)))
                advice[each] = max(map(int, known), default=FULL)
        return advice

    def _install(self, text: str, before: str | None) -> None:
        """nginx checks only its whole configuration, so a file that fails is taken back."""
        self._write(text)
        try:
            for command in self._commands:
                _run(command)
        except BaseException:
            if before is not None:
                self._write(before)
            else:
                self._out.unlink()
            raise

    def _write(self, text: str) -> None:
        with replacing(self._out) as file:
            file.write(text.encode(errors="surrogateescape"))


def _read(path: Path) -> str:
    return path.read_bytes().decode("utf-8-sig", "surrogateescape")


def _has_moved(old: int, new: int) -> bool:
    return abs(new - old) >= max(LEAST_MOVE * max(old, new), LEAST_POINTS)


def _run(command: Sequence[str]) -> None:
    if not command:
        return
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=COMMAND_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        problem = str(error)
    else:
        if done.returncode == 0:
            return
        problem = done.stderr.strip() or f"exit code {done.returncode}"
    raise TrustmonError(f"`{' '.join(command)}` failed, so the file is as it was: {problem}")
