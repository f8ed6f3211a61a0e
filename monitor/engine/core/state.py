"""Everything that the engine remembers, and its stored form."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import msgspec

from monitor.engine.core import format1
from monitor.engine.core.keyed_table import KeyedTable
from monitor.engine.core.table import Dump, Table
from monitor.errors import StateError
from monitor.settings.limits import LimitsSettings

FORMAT_VERSION = 2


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
        self._clear()

    def _clear(self) -> None:
        limits = self._limits
        self.users = self._keyed("users", limits.users)
        self.services = self._keyed("services", limits.services)
        self.pairs = self._keyed("pairs", limits.pairs)
        # Eviction frees a tenth. These two are larger, so that it frees only what is not needed.
        self.groups = self._keyed("groups", limits.services * 5 // 4 + 2)
        self.ids = self._keyed("ids", limits.ids * 10 // 9 + 2)
        self.operations = self._keyed("operations", limits.routes)
        self.routes = self._keyed("routes", limits.routes)
        self.tables: dict[str, Table] = {
            name: table for name, table in vars(self).items() if isinstance(table, KeyedTable)
        }
        for name in self._fields.keys() - self.tables.keys():
            self.tables[name] = Table(self._fields[name], self._texts[name])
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

    def dump(self, whole: bool) -> bytes:
        """Serialize everything, or what changed since the last dump."""
        self.stream.changed[0] = True
        dumps = {name: self.tables[name].dump(whole) for name in sorted(self.tables)}
        tables = {name: dump for name, dump in dumps.items() if dump}
        stored = _Stored(FORMAT_VERSION, whole, dict(self.counts), dict(self.rejected), tables)
        return msgspec.msgpack.encode(stored)

    def load(self, blob: bytes | memoryview) -> None:
        """Replace everything with a whole dump, or apply the next dump of changes."""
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
            self._clear()
        self.counts, self.rejected = Counter(stored.counts), Counter(stored.rejected)
        self.loads += 1
        migrations = format1.MIGRATIONS if version == 1 else {}
        for name in stored.tables.keys() & self.tables.keys():
            self.tables[name].load(stored.tables[name], migrations.get(name))
