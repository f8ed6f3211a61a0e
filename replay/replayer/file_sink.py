"""Write calls to a file that `trustmon replay` reads back."""

from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, Self

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from monitor.atomic import replacing
from monitor.errors import InputError, SettingsError
from monitor.inputs.calls import CALL
from monitor.inputs.records import encode_json_lines
from monitor.views.spreadsheet import FORMULA

WRITERS = {".csv": pyarrow.csv.CSVWriter, ".parquet": pyarrow.parquet.ParquetWriter}
LINES = (".jsonl", ".ndjson")


class FileSink(AsyncExitStack):
    """Chooses the format by the name's ending. The file appears only when it is whole."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path, self._suffix = path, path.suffix.lower()
        if self._suffix not in (*WRITERS, *LINES):
            raise SettingsError(f"end the name {path} in .csv, .jsonl or .parquet")
        self._writer: Any = None
        self._names: list[str] = []

    async def __aenter__(self) -> Self:
        self._file = self.enter_context(replacing(self._path))
        return self

    async def send(self, calls: pa.RecordBatch) -> None:
        if self._suffix in LINES:
            self._file.write(encode_json_lines(calls))
            return
        self._names = self._names or calls.schema.names
        if extra := set(calls.schema.names).difference(self._names):
            raise InputError(f"only later calls have {', '.join(extra)}; write .jsonl instead")
        table = pa.table({name: self._column(calls, name) for name in self._names})
        if not self._writer:
            self._writer = self.enter_context(WRITERS[self._suffix](self._file, table.schema))
        self._writer.write_table(table)

    def _column(self, calls: pa.RecordBatch, name: str) -> pa.Array:
        kind = CALL.field(name).type if name in CALL.names else pa.string()
        column = (
            calls[name].cast(kind) if name in calls.schema.names else pa.nulls(len(calls), kind)
        )
        if self._suffix != ".csv":
            return column
        if name == "context":
            texts = [msgspec.json.encode(dict(pairs or ())) for pairs in column.to_pylist()]
            return pa.array(texts, pa.string())
        # An escaped name would read back as another name.
        if kind == pa.string() and pc.any(pc.match_substring_regex(column, FORMULA)).as_py():
            raise InputError(f"a spreadsheet would run a {name} as a formula; write .jsonl instead")
        return column
