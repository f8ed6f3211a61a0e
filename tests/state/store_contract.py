"""What every store must do. Subclass it with a fixture `open_store`, which connects anew to the
same, at first empty, store."""

import random

import pytest

from monitor.state.store import CHUNK_BYTES, Entry, FencedError, GoneError


def entry(id, data):
    starts = range(0, len(data), CHUNK_BYTES)
    return Entry(id, lambda: (data[start : start + CHUNK_BYTES] for start in starts))


def contents(store, after=None):
    return [(each.id, b"".join(each.chunks())) for each in store.read(after)]


def held(store, after=None):
    """The letters of the entries below that a store holds, after a check of their bytes."""
    assert all(data == id.encode() * 3 for id, data in contents(store, after))
    return "".join(each.id for each in store.read(after))


A, B, C, D = (entry(name, name.encode() * 3) for name in "abcd")


class StoreContract:
    @pytest.fixture
    def store(self, open_store):
        store = open_store()
        store.claim()
        yield store
        store.close()

    def test_a_new_store_is_empty(self, store):
        assert store.read() == []

    def test_a_reader_whose_state_is_gone_is_told(self, store):
        with pytest.raises(GoneError):
            store.read("a")

    def test_a_reader_gets_only_what_it_lacks(self, store, open_store):
        store.append(A, None)
        store.append(B, "a")
        store.append(C, "b")
        reader = open_store()
        assert [held(reader, after) for after in (None, "a", "c")] == ["abc", "bc", ""]

    def test_a_reader_far_behind_gets_all_that_it_lacks(self, store):
        for number in range(100):
            store.append(entry(str(number), b"x"), str(number - 1) if number else None)
        assert [int(each.id) for each in store.read("3")] == list(range(4, 100))

    def test_a_commit_drops_the_entries_that_it_makes_needless(self, store):
        store.append(A, None)
        store.append(B, "a", keep_from="a")
        store.append(C, "b", keep_from="b")
        assert held(store) == "bc"
        store.append(D, "c", keep_from="d")
        assert held(store) == "d"
        with pytest.raises(GoneError):
            store.read("c")

    def test_a_reader_is_told_of_an_entry_that_was_dropped_after_it_was_listed(
        self, store, open_store
    ):
        store.append(A, None)
        [listed] = open_store().read()
        store.append(B, "a", keep_from="b")
        with pytest.raises(GoneError):
            list(listed.chunks())

    def test_entries_of_several_chunks_come_back_whole(self, store):
        data = random.Random(1).randbytes(2 * CHUNK_BYTES + 5)
        store.append(entry("a", data), None)
        store.append(entry("b", data[1:]), "a")
        assert contents(store) == [("a", data), ("b", data[1:])]
        assert contents(store, "a") == [("b", data[1:])]

    def test_a_commit_that_is_cut_short_changes_nothing(self, store, open_store):
        def chunks():
            yield b"b"
            assert held(open_store()) == "a"
            raise MemoryError

        store.append(A, None)
        with pytest.raises(MemoryError):
            store.append(Entry("b", chunks), "a", keep_from="b")
        store.append(C, "a")
        assert held(store) == "ac"

    def test_a_write_that_does_not_follow_the_last_entry_changes_nothing(self, store):
        store.append(A, None)
        store.append(B, "a")
        for after, keep_from in [("a", None), ("a", "c"), (None, "c")]:
            with pytest.raises(FencedError):
                store.append(C, after, keep_from)
        assert held(store) == "ab"

    def test_a_reader_cannot_write(self, store, open_store):
        store.append(A, None)
        with pytest.raises(FencedError):
            open_store().append(B, "a")

    def test_the_next_writer_goes_on_where_the_last_stopped(self, store, open_store):
        store.append(A, None)
        store.close()
        successor = open_store()
        successor.claim()
        successor.append(B, "a")
        assert held(successor) == "ab"
        successor.close()
