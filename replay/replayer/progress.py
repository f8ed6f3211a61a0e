"""A progress bar on standard error, shown only in a terminal."""

from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn


class ProgressBar:
    def __init__(self) -> None:
        console = Console(stderr=True)
        self._progress = Progress(
            TextColumn("{task.description}"),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            console=console,
            transient=True,
            refresh_per_second=4,
            disable=not console.is_interactive,
        )
        self._task = self._progress.add_task("Reading", total=None)

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._progress.stop()

    def show(self, calls: int, done: float) -> None:
        self._progress.update(self._task, description=f"{calls:,} calls")
        self.move(done)

    def move(self, done: float) -> None:
        self._progress.update(self._task, total=1, completed=min(done, 0.999))

    def wait(self, words: str) -> None:
        """Show work of unknown length."""
        self._progress.remove_task(self._task)
        self._task = self._progress.add_task(words, total=None)
