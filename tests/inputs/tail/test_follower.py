import gzip
import os
import random
import shutil

import pytest

from monitor.errors import StateError
from monitor.inputs.tail import follower
from monitor.inputs.tail.follower import Follower, follow_pipe


class Log:
    """Writes numbered lines, and rotates as logrotate does."""

    def __init__(self, folder):
        self.path, self.saved = folder / "access.log", folder / "position"
        self.written, self.ticks, self.dated = [], 0, False
        self.path.touch()

    def write(self, count=1, path=None):
        lines = [f"line {len(self.written) + n}".encode() for n in range(count)]
        with (path or self.path).open("ab") as file:
            file.writelines(line + b"\n" for line in lines)
        self.written += lines

    def rotate(self, how):
        self.ticks += 1
        if self.dated:
            old = self.path.with_name(f"access.log-{20260101 + self.ticks}")
        else:
            for number in range(self.ticks, 0, -1):
                for ending in "", ".gz":
                    if (older := self.path.with_name(f"access.log.{number}{ending}")).exists():
                        older.rename(self.path.with_name(f"access.log.{number + 1}{ending}"))
            old = self.path.with_name("access.log.1")
        if how == "copytruncate":
            shutil.copy(self.path, old)
            os.truncate(self.path, 0)
        else:
            self.path.rename(old)
            self.path.touch()
        if how == "gzip":
            packed = old.with_name(old.name + ".gz")
            packed.write_bytes(gzip.compress(old.read_bytes()))
            old.unlink()
            old = packed
        return old

    def follow(self, **options):
        return iter(Follower(self.path, self.saved, **options))

    def catch_up(self, **options):
        return [line for lines in self.follow(once=True, **options) for line in split(lines)]


def split(lines):
    return lines.text.splitlines()


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setattr(follower, "POLL", 0.001)
    monkeypatch.setattr(follower, "GRACE", 0)
    return Log(tmp_path)


def test_it_resumes_where_it_stopped_and_waits_for_a_line_s_end(log):
    log.path.write_bytes(b"one\ntw")
    assert log.catch_up() == [b"one"]
    with log.path.open("ab") as file:
        file.write(b"o\n")
    assert log.catch_up() == [b"two"]
    assert log.catch_up() == []


def test_lines_that_were_not_confirmed_come_again_under_the_same_ids(log):
    log.write(3)
    assert next(log.follow()) == next(log.follow())


def test_from_end_skips_only_what_was_there_on_the_first_run(log):
    log.write(3)
    assert log.catch_up(from_end=True) == []
    log.write()
    assert log.catch_up(from_end=True) == [b"line 3"]


def test_files_rotated_before_the_first_run_are_left_alone(log):
    log.write(3)
    log.rotate("gzip")
    assert log.catch_up() == []
    log.write()
    log.rotate("rename")
    assert log.catch_up() == [b"line 3"]


def test_a_renamed_log_is_followed_until_its_writer_moves_on(log):
    log.write()
    source = log.follow()
    first = next(source)
    log.write(path=log.rotate("rename"))
    assert split(next(source)) == [b"line 1"]
    log.write()
    fresh = next(source)
    assert (split(fresh), fresh.first) == ([b"line 2"], 1) and fresh.prefix != first.prefix


def test_a_log_that_was_replaced_for_good_starts_anew_with_a_warning(log, caplog):
    log.write(2)
    log.catch_up()
    log.path.write_bytes(b"a longer line than those before\n")
    assert log.catch_up() == [b"a longer line than those before"]
    assert "old file is gone" in caplog.text


def test_another_file_is_never_overwritten_as_a_position(log):
    log.saved.write_text('{"precious": true}')
    with pytest.raises(StateError, match="--position"):
        log.catch_up()


@pytest.mark.parametrize("seed", range(40))
def test_every_line_comes_once_and_in_order_through_rotations_and_restarts(log, seed):
    dice, seen, source = random.Random(seed), {}, None
    log.dated = seed % 2
    log.catch_up()
    for _ in range(25):
        step = dice.choice(["write", "write", "rotate", "read", "read", "crash"])
        if step == "write":
            log.write(dice.choice([1, 3, 700]))
        elif step == "rotate":
            log.rotate(dice.choice(["rename", "copytruncate", "gzip"]))
        elif step == "crash":
            source = None
        elif len(seen) < len(log.written):
            source = source or log.follow()
            lines = next(source)
            seen |= {(lines.prefix, n): line for n, line in enumerate(split(lines), lines.first)}
    for lines in log.follow(once=True):
        seen |= {(lines.prefix, n): line for n, line in enumerate(split(lines), lines.first)}
    assert list(seen.values()) == log.written


def test_a_pipe_s_lines_come_as_soon_as_they_are_whole():
    reading, writing = os.pipe()
    source = follow_pipe(reading)
    os.write(writing, b"one\ntw")
    assert next(source).text == b"one\n"
    os.write(writing, b"o")
    os.close(writing)
    assert [(lines.text, lines.first) for lines in source] == [(b"two", 2)]
    os.close(reading)
