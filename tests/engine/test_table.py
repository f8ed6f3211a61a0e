from itertools import takewhile

import numpy as np
import pyarrow as pa
import pytest

from monitor.engine.core.kernel import record
from monitor.engine.core.keyed_table import KeyedTable
from monitor.engine.core.keys import keys_of
from monitor.engine.core.table import Table


@pytest.mark.parametrize("seed", range(5))
def test_a_keyed_table_agrees_with_a_dict(seed):
    random = np.random.default_rng(seed)
    table, expected = KeyedTable(200, {}), {}
    everything = np.arange(1, 400, dtype=np.uint64) * np.uint64(2**31)  # they crowd the same slots
    for _ in range(60):
        keys = random.choice(everything, 50)
        rows = list(takewhile(lambda row: row >= 0, map(table.admit, keys)))
        for key, number in zip(keys, rows, strict=False):
            assert expected.setdefault(key, number) == number
        if len(rows) < len(keys):
            assert len(expected) == 200
            evicted = table.least(random.random(len(table.rows)))
            table.evict(evicted)
            expected = {key: number for key, number in expected.items() if number not in evicted}
        assert table.find(everything).tolist() == [expected.get(key, -1) for key in everything]
        assert len(table) == len(expected) == len(set(expected.values()))


def test_a_keyed_table_never_holds_more_than_its_capacity_while_it_grows():
    table = KeyedTable(1000, {})
    for key in range(1, 1030):
        held = table.size, table.rows
        table.admit(key)
        assert table.rows is held[1] or 2 * held[0] <= 1000
    assert len(table) == 1000 == len(table.rows) - 1


def test_rows_stored_with_other_fields_keep_those_that_remain():
    old = Table({"model": record(gone="f4", kept="f8")})
    old.append(np.array([((1, 2),)], old.rows.dtype), 0, 10)
    new = Table({"added": "i4", "model": record(kept="f8", added="f4")})
    new.load(old.dump(np.arange(1)))
    assert new.rows[: new.size].tolist() == [(0, (2.0, 0.0))]


def test_a_name_has_one_key_however_it_is_encoded():
    names = pa.array(["x", "api", "é", "api", "apj"])
    keys = keys_of(names)
    assert len(set(keys)) == 4
    assert keys_of(names.dictionary_encode()).tolist() == keys.tolist()
    assert keys_of(names.dictionary_encode()[3:]).tolist() == keys[3:].tolist()
    assert [keys_of(name)[0] for name in names.to_pylist()] == keys.tolist()
    assert keys_of(names[1:]).tolist() == keys[1:].tolist()
