"""What every store must do. Subclass it with a fixture `open_store`, which connects anew to the
same, at first empty, store."""

import random

import pytest

from monitor.state.store import CHUNK_BYTES, Entry, FencedError

A, B, C, D = (Entry(name, name.encode() * 3) for name in "abcd")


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
        with pytest.raises(LookupError):
            store.read("a")

    def test_a_reader_gets_only_what_it_lacks(self, store, open_store):
        store.replace(A, None)
        store.append(B, "a")
        store.append(C, "b")
        reader = open_store()
        assert reader.read() == [A, B, C]
        assert reader.read("a") == [B, C]
        assert reader.read("c") == []

    def test_a_reader_left_behind_by_a_snapshot_starts_over(self, store):
        store.replace(A, None)
        store.append(B, "a")
        store.replace(C, "b")
        store.append(D, "c")
        assert store.read("b") == store.read() == [C, D]

    def test_entries_of_several_chunks_come_back_whole(self, store):
        data = random.Random(1).randbytes(2 * CHUNK_BYTES + 5)
        store.replace(Entry("a", data), None)
        store.append(Entry("b", data[1:]), "a")
        assert store.read() == [Entry("a", data), Entry("b", data[1:])]
        assert store.read("a") == [Entry("b", data[1:])]

    def test_a_write_that_does_not_follow_the_last_entry_changes_nothing(self, store):
        store.replace(A, None)
        store.append(B, "a")
        for write, after in [(store.append, "a"), (store.replace, "a"), (store.replace, None)]:
            with pytest.raises(FencedError):
                write(C, after)
        assert store.read() == [A, B]

    def test_a_reader_cannot_write(self, store, open_store):
        store.replace(A, None)
        with pytest.raises(FencedError):
            open_store().append(B, "a")

    def test_the_next_writer_goes_on_where_the_last_stopped(self, store, open_store):
        store.replace(A, None)
        store.close()
        successor = open_store()
        successor.claim()
        successor.append(B, "a")
        assert successor.read() == [A, B]
        successor.close()
