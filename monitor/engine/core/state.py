"""Everything that the engine remembers, and its stored form."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
import numpy as np

from monitor.engine.core import format1
from monitor.engine.core.binding import Binding
from monitor.engine.core.keyed_table import KeyedTable
from monitor.engine.core.table import Dump, Table
from monitor.errors import StateError
from monitor.settings.limits import LimitsSettings

FORMAT_VERSION = 2
PART_BYTES = 1 << 20
"""Small enough to stay in the processor's cache while it is encoded and compressed."""

Rows = dict[str, np.ndarray]
"""For some tables, the numbers of some rows."""


class Part(NamedTuple):
    """Rows of one table that are stored together."""

    table: str
    numbers: np.ndarray
    nbytes: int
    """About what they take, with their texts."""


class _Header(msgspec.Struct):
    version: int


class _Stored(_Header):
    whole: bool
    counts: dict[str, int]
    rejected: dict[str, int]
    tables: dict[str, Dump]


class State:
    """The tables, laid out from what the models declare. A model may add a table."""

    def __init__(self, limits: LimitsSettings, models: Iterable[Any]) -> None:
        self._limits = limits
        self._fields: dict[str, dict[str, Any]] = defaultdict(dict)
        self._texts: dict[str, tuple[str, ...]] = defaultdict(tuple)
        for model in models:
            for table, fields in model.fields.items():
                self._fields[table] |= fields
            for table, texts in model.texts.items():
                self._texts[table] += texts
        self.loads = 0
        """How often stored rows were loaded, which outdates whatever was derived from the rows."""
        self._bindings: list[Binding] = []
        self.clear()

    def bind(self, kernel: Any, arguments: Callable[[], tuple]) -> Binding:
        """Give a kernel its first arguments, which are looked up again when any table moves."""
        self._bindings.append(Binding(kernel, arguments))
        return self._bindings[-1]

    def _release(self) -> None:
        for binding in self._bindings:
            binding.release()

    def clear(self) -> None:
        """Let go of all rows."""
        limits = self._limits
        self.users = self._keyed("users", limits.users)
        self.services = self._keyed("services", limits.services)
        self.pairs = self._keyed("pairs", limits.pairs)
        # Eviction frees a tenth. These two are larger, so that it frees only what is not needed.
        self.groups = self._keyed("groups", limits.services * 5 // 4 + 2)
        self.ids = self._keyed("ids", limits.ids * 10 // 9 + 2)
        self.operations = self._keyed("operations", limits.routes)
        self.routes = self._keyed("routes", limits.routes)
        # Users and services have rows here too. The tenth that eviction frees must hold one call's.
        self.traits = self._keyed("traits", limits.users + limits.services + 128)
        self.tables: dict[str, Table] = {
            name: table for name, table in vars(self).items() if isinstance(table, KeyedTable)
        }
        for name in self._fields.keys() - self.tables.keys():
            self.tables[name] = Table(self._fields[name], self._texts[name])
        for table in self.tables.values():
            table.on_move = self._release
        self._release()
        self.stream = self.tables["stream"]
        """One row, for what belongs to no name."""
        self.stream.size = 1
        self.counts: Counter[str] = Counter()
        self.rejected: Counter[str] = Counter()

    def _keyed(self, name: str, capacity: int) -> KeyedTable:
        return KeyedTable(capacity, self._fields[name], self._texts[name])

    @property
    def now(self) -> float:
        """The engine's time: zero before the first call."""
        return float(self.stream["clock"]["now"][0])

    @property
    def changed_bytes(self) -> int:
        """What the changed rows take, without their texts."""
        tables = self.tables.values()
        return sum(int(np.count_nonzero(table.changed)) * table.rows.itemsize for table in tables)

    def adopt(self, other: "State") -> None:
        """Take the rows of a state that has other limits, without a copy. It is left empty."""
        for name, blank in self.tables.items():
            table = self.tables[name] = other.tables[name]
            table.on_move = self._release
            if isinstance(table, KeyedTable):
                table.set_capacity(blank.capacity)
            if hasattr(self, name):
                setattr(self, name, table)
        self.counts, self.rejected = other.counts, other.rejected
        self.loads += 1
        other.clear()

    def rows(self, whole: bool) -> Rows:
        """Every row, or those changed since `mark_stored`."""
        self.stream.changed[0] = True
        rows = {
            name: np.arange(table.size) if whole else np.flatnonzero(table.changed[: table.size])
            for name, table in sorted(self.tables.items())
        }
        return {name: numbers for name, numbers in rows.items() if len(numbers)}

    def mark_stored(self) -> None:
        for table in self.tables.values():
            table.changed[: table.size] = False

    def cut(self, rows: Rows) -> list[Part]:
        """Share rows out among parts, each a single row or about `PART_BYTES` at most."""
        return [part for name, numbers in rows.items() for part in self._cut(name, numbers)]

    def _cut(self, name: str, numbers: np.ndarray) -> Iterator[Part]:
        table = self.tables[name]
        sizes = np.full(len(numbers), table.rows.itemsize)
        for column in table.texts.values():
            filled = np.flatnonzero(column[numbers])
            sizes[filled] += np.fromiter(map(len, column[numbers[filled]]), int, len(filled))
        ends, start, taken = np.cumsum(sizes, out=sizes), 0, 0
        while start < len(numbers):
            stop = max(int(ends.searchsorted(taken + PART_BYTES, "right")), start + 1)
            yield Part(name, numbers[start:stop].astype(np.uint32), int(ends[stop - 1]) - taken)
            start, taken = stop, int(ends[stop - 1])

    def encode(self, rows: Rows, whole: bool = False) -> bytes:
        """Serialize some rows, with the counts."""
        tables = {name: self.tables[name].dump(numbers) for name, numbers in rows.items()}
        stored = _Stored(FORMAT_VERSION, whole, dict(self.counts), dict(self.rejected), tables)
        return msgspec.msgpack.encode(stored)

    def dump(self, whole: bool) -> bytes:
        """Serialize everything, or what changed since the last dump."""
        blob = self.encode(self.rows(whole), whole)
        self.mark_stored()
        return blob

    def load(self, blob: bytes | memoryview) -> None:
        """Replace everything with a whole dump, or apply the next dump of changes."""
        self.load_part(blob)
        self.finish_loading()

    def finish_loading(self) -> None:
        for table in self.tables.values():
            if isinstance(table, KeyedTable):
                table.finish_loading()

    def load_part(self, blob: bytes | memoryview) -> list[Part]:
        """Apply what `encode` gave, and say which rows it held. Then call `finish_loading`."""
        try:
            version = msgspec.msgpack.decode(blob, type=_Header).version
            if version > FORMAT_VERSION:
                raise StateError(
                    f"the state has format {version} and this trustmon reads up to "
                    f"{FORMAT_VERSION}: upgrade trustmon"
                )
            stored = msgspec.msgpack.decode(blob, type=_Stored)
        except msgspec.DecodeError as error:
            raise StateError(f"the state is damaged ({error}): restore a backup") from None
        if stored.whole:
            self.clear()
        self.counts, self.rejected = Counter(stored.counts), Counter(stored.rejected)
        self.loads += 1
        self._release()
        migrations = format1.MIGRATIONS if version == 1 else {}
        parts = []
        for name in stored.tables.keys() & self.tables.keys():
            self.tables[name].load(dump := stored.tables[name], migrations.get(name))
            parts.append(Part(name, np.frombuffer(dump.numbers, "<u4"), len(blob)))
        return parts
