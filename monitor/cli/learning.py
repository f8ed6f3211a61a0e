"""Play a file of calls through an engine, for a command that then asks about it."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from monitor.cli.compiling import compile_on_first_run
from monitor.formats import plural, skipped_lines, visible
from monitor.inputs.file_options import FileOptions

if TYPE_CHECKING:
    from monitor import TrustMonitor


def learn_file(file: Path, config: Path | None, options: FileOptions) -> "TrustMonitor":
    """Tells on standard error what was rejected, skipped or doubted."""
    from monitor import TrustMonitor
    from monitor.inputs.files import read_calls
    from monitor.settings import load_settings

    compile_on_first_run()
    monitor = TrustMonitor(load_settings(config))
    with read_calls(file, monitor.settings.inputs, options) as recording:
        rejections = [first for batch in recording for first in monitor.learn(batch).rejections[:1]]
        notes = list(recording.warnings)
        if rejections:
            first = f"{rejections[0].place}: {rejections[0].message}"
            notes.append(f"rejected {plural(recording.rejected, 'row')}, first at {first}")
    for line in skipped_lines(recording.skipped):
        typer.echo(line, err=True)
    for note in notes:
        typer.echo(f"Warning: {visible(note)}", err=True)
    return monitor
