"""One run of `replay` or `simulate`: choose the destination, play, and present the outcome."""

import asyncio
import sys
import time
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import pyarrow as pa
from rich.console import Console, RenderableType
from rich.text import Text

from monitor.errors import SettingsError
from monitor.formats import moment, plural, visible
from monitor.methods import METHODS
from monitor.settings import Settings
from monitor.views.spreadsheet import as_csv
from replay.replayer.fault_digest import fault_digest
from replay.replayer.faults import Faults
from replay.replayer.player import Player, Sink
from replay.replayer.progress import ProgressBar

if TYPE_CHECKING:
    from monitor import TrustMonitor


@dataclass(frozen=True)
class Destination:
    """Where calls go. With none named, they go to an engine in this process."""

    url: str | None = None
    kafka: bool = False
    file: Path | None = None

    @property
    def named(self) -> list[str]:
        given = {"--to": self.url, "--kafka": self.kafka, "--out": self.file}
        return [option for option, value in given.items() if value]

    @property
    def live(self) -> bool:
        return bool(self.url or self.kafka)


@dataclass(frozen=True)
class Results:
    """What to make of the scores of an embedded run."""

    top: int = 10
    method: str | None = None
    csv: Path | None = None
    report: Path | None = None
    notify: bool = False


class Job:
    """Checks its options when made, so that a mistake shows before a long read."""

    def __init__(self, title: str, settings: Settings, to: Destination, results: Results) -> None:
        self._title, self._settings, self._to, self._results = title, settings, to, results
        asked = [f"--{n}" for n in ("method", "csv", "report", "notify") if getattr(results, n)]
        if len(to.named) > 1:
            raise SettingsError(f"choose one of {' and '.join(to.named)}")
        if to.named and asked:
            raise SettingsError(f"{asked[0]} needs the scores, so it cannot go with {to.named[0]}")
        if results.method and results.method not in METHODS:
            raise SettingsError(f"--method must be one of {', '.join(METHODS)}")
        if results.notify:
            settings.alerts.require_receivers()
        if to.kafka and not settings.cluster.kafka:
            raise SettingsError("--topic needs --kafka HOST:PORT")
        self.faults, self._sent = Faults(), 0
        self._sink: Any = self._open_sink()
        self._began = time.monotonic()

    def play(self, player: Player, bar: ProgressBar) -> None:
        asyncio.run(
            player.play(self._sink, self.faults, lambda: bar.show(player.sent, player.done))
        )
        self._sent = player.sent

    def present(
        self, as_json: bool, extra: dict[str, Any] | None = None, notes: Sequence[Text] = ()
    ) -> None:
        """Print the outcome, with `extra` in JSON or `notes` in text, and write the files."""
        document, view = self._delivery() if self._to.named else self._scores(self._sink.monitor)
        if as_json:
            faults = {
                "rejected": self.faults.rejected,
                "rejected_by_reason": self.faults.reasons,
                "rejections": self.faults.examples,
                "skipped": self.faults.skipped,
                "warnings": self.faults.warnings,
            }
            whole = {"accepted": document["accepted"]} | faults | document | (extra or {})
            sys.stdout.buffer.write(msgspec.json.encode(whole, enc_hook=_rows) + b"\n")
        else:
            console = Console(highlight=False, width=None if sys.stdout.isatty() else 120)
            for part in (*view, *notes):
                console.print(part, soft_wrap=isinstance(part, Text))
        for line in fault_digest(self.faults):
            Console(stderr=True).print(line, soft_wrap=True)
        if not self._to.named:
            self._export(self._sink.monitor, document["services"])

    def _open_sink(self) -> AbstractAsyncContextManager[Sink]:
        # Each is imported alone: the engine and aiokafka both take a while.
        if self._to.url:
            from replay.replayer.http_sink import HttpSink

            return HttpSink(self._to.url, self.faults)
        if self._to.kafka:
            from monitor.cluster.producer import CallProducer

            return CallProducer(self._settings.cluster)
        if self._to.file:
            from replay.replayer.file_sink import FileSink

            return FileSink(self._to.file)
        from replay.replayer.engine_sink import EngineSink

        return EngineSink(self._settings)

    def _delivery(self) -> tuple[dict[str, Any], list[RenderableType]]:
        duplicates, refused = (
            (self._sink.duplicates, self._sink.rejected) if self._to.url else (0, 0)
        )
        accepted = self._sent - duplicates - refused
        place = self._to.file or self._to.url or f"the topic {self._sink.topic}"
        words = f"{'Wrote' if self._to.file else 'Sent'} {plural(accepted, 'call')} to {place}"
        return {"accepted": accepted, "duplicates": duplicates}, [self._headline(words, duplicates)]

    def _scores(self, monitor: "TrustMonitor") -> tuple[dict[str, Any], list[RenderableType]]:
        # These import the engine, which a replay to a server does without.
        from monitor.serve.period.terminal import describe
        from monitor.serve.period.wording import Summary
        from monitor.views.report import report
        from monitor.views.users import wrong_clocks
        from replay.replayer import screen

        totals, users = monitor.totals(), monitor.users()
        services, alerts = (
            monitor.services(method=self._results.method),
            monitor.alerts().to_pylist(),
        )
        words = (
            f"{self._title}: {plural(totals.accepted, 'call')} from {plural(len(users), 'user')} "
            f"to {plural(len(services), 'service')}"
        )
        period, operations = report([monitor]), monitor.operations()
        view = [
            self._headline(words, totals.duplicates),
            Text(),
            *describe(Summary(period), self._results.top),
            Text(),
            Text(f"Only the end, as of {moment(totals.time)} UTC:", "bold"),
            screen.ranking(services, alerts, self._results.top),
            Text(),
            *screen.alert_digest(alerts),
            *screen.unjudged_digest(services),
            *screen.crowded_groups(operations, self._settings.limits.operations),
            *screen.doubted_users(users),
            *screen.wrong_clock_digest(wrong_clocks(users, totals.time)),
        ]
        counts = {"accepted": totals.accepted, "duplicates": totals.duplicates, "late": totals.late}
        tables = {"services": services, "operations": operations, "users": users}
        return counts | tables | {"alerts": alerts, "report": period}, view

    def _headline(self, words: str, duplicates: int) -> Text:
        left_out = {
            "rejected": self.faults.rejected,
            "skipped": self.faults.skipped.total(),
            "repeated": duplicates,
        }
        rest = "".join(f"; {number:,} {why}" for why, number in left_out.items() if number)
        return Text(f"{visible(words)} in {time.monotonic() - self._began:.1f} s{rest}", "bold")

    def _export(self, monitor: "TrustMonitor", services: pa.Table) -> None:
        if self._results.csv:
            self._results.csv.write_bytes(as_csv(services))
        if self._results.report:
            from monitor.serve.page.report import write_report

            monitor.count_rejected(self.faults.reasons)  # its heading counts them
            write_report(monitor, self._results.report, title=self._title)
        if self._results.notify:
            from monitor.delivery import notify

            print(
                f"Sent {plural(notify(monitor, self._settings.alerts), 'notice')}.", file=sys.stderr
            )


def _rows(table: pa.Table) -> list[dict[str, Any]]:
    """The flat columns: sparklines are for the page."""
    flat = [field.name for field in table.schema if not pa.types.is_nested(field.type)]
    return table.select(flat).to_pylist()
