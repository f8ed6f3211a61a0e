"""Parse WS-DREAM's text files. A negative value means that there is none."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.csv

from monitor.errors import InputError, TooLargeError
from monitor.inputs.calls import Rejection
from replay.datasets import cache
from replay.datasets.layout import File, size_of

Progress = Callable[[float], None]
"""Hears which part of a file has been parsed."""

ROW = pa.schema({"user": "uint16", "service": "uint16", "slice": "uint16", "value": "float32"})
MAX_CELLS = 250_000_000
"""A gigabyte, and six times dataset 2."""
MAX_REJECTIONS = 10_000
"""With more bad lines than this, a file is something else."""
BLOCK_BYTES = 4 << 20
LIST_COLUMNS = {
    "country": ("country", pa.string()),
    "as": ("network", pa.string()),
    "service provider": ("provider", pa.string()),
    "latitude": ("latitude", pa.float64()),
    "longitude": ("longitude", pa.float64()),
}


def read_rows(file: File, progress: Progress) -> tuple[np.ndarray, list[Rejection]]:
    """Read lines of `user service slice value`, in any order. A cell's last line wins."""
    entry = cache.entry_for(file)
    if entry and (kept := cache.recall(entry)) is not None:
        return kept, []
    rejections: list[Rejection] = []
    blocks = [
        [column.to_numpy() for column in rows]
        for rows in _parse(file, rejections, progress)
        if rows
    ]
    if not blocks:
        raise InputError(f"{file} holds no line of `user service slice value`")
    shape = [1 + max(int(block[axis].max()) for block in blocks) for axis in (2, 0, 1)]
    if math.prod(shape) > MAX_CELLS:
        size = "{} slices x {} users x {} services".format(*shape)
        raise TooLargeError(f"{file} spans {size}, over {MAX_CELLS:,} cells; check its ids")
    cube = np.full(shape, np.nan, np.float32)
    for user, service, index, value in blocks:
        cube[index, user, service] = _measured(value)
    if entry and not rejections:
        cache.keep(entry, cube)
    return cube, rejections


def read_matrix(file: File) -> tuple[np.ndarray, list[Rejection]]:
    """Read a line for each user and a column for each service, as one slice."""
    try:
        lines = file.read_text(encoding="utf-8-sig").strip().splitlines()
        if not lines:
            raise ValueError("it is empty")
        matrix = np.loadtxt(lines, np.float32, comments=None, quotechar='"', ndmin=2)
        if np.isinf(matrix).any():
            raise ValueError("it holds infinity")
        return _measured(matrix)[np.newaxis], []
    except ValueError as error:
        cause = str(error).partition(";")[0]
        raise InputError(f"{file} is not a matrix of numbers: {cause}") from None


def read_list(file: File, count: int) -> pa.Table:
    """Read the places of the first `count` users or services. An unlisted one has none."""
    import pandas as pd

    try:
        with file.open("rb") as stream:
            listed = pd.read_csv(
                stream, sep="\t", encoding="latin-1", dtype=str, quoting=3, index_col=False
            )
        listed = listed.rename(columns=lambda title: title.strip(' "[]').lower())
        listed = listed.apply(lambda column: column.str.strip(' "'))
        if not (ids := {"user id", "service id"}.intersection(listed)):
            raise ValueError("its first line must be tab-separated titles, such as [User ID]")
        listed.index = pd.to_numeric(listed[ids.pop()], errors="coerce")  # the rule has no id
        # The published wslist.txt repeats an id.
        listed = listed[~listed.index.duplicated()].reindex(range(count))
        columns = {
            name: pa.array(listed[title], pa.string(), from_pandas=True).cast(kind)
            for title, (name, kind) in LIST_COLUMNS.items()
            if title in listed
        }
    except ValueError as error:
        raise InputError(f"cannot read {file}: {error}") from None
    return pa.table({"name": np.arange(count).astype(str)} | columns)


def _measured(values: np.ndarray) -> np.ndarray:
    return np.where(values >= 0, values, np.nan)


def _parse(file: File, rejections: list[Rejection], progress: Progress) -> Iterator[pa.Table]:
    """Parse block by block with Arrow, and line by line only where it finds a fault."""
    line = 0
    with file.open("rb") as stream:
        while block := stream.read(BLOCK_BYTES) + stream.readline(BLOCK_BYTES):
            block = block.replace(b"\t", b" ")
            try:
                rows = pyarrow.csv.read_csv(
                    pa.BufferReader(block),
                    pyarrow.csv.ReadOptions(column_names=ROW.names, use_threads=False),
                    pyarrow.csv.ParseOptions(
                        delimiter=" ", quote_char=False, ignore_empty_lines=False
                    ),
                    pyarrow.csv.ConvertOptions(column_types=ROW, null_values=[]),
                )
                if not np.isfinite(rows["value"].to_numpy()).all():
                    raise ValueError
                line += len(rows)
            except ValueError:
                lines = block.decode("utf-8-sig", "replace").splitlines()
                rows = _sift(lines, line, file, rejections)
                line += len(lines)
            progress(stream.tell() / size_of(file))
            yield rows


def _sift(lines: list[str], first: int, file: File, rejections: list[Rejection]) -> pa.Table:
    rows = []
    for number, text in enumerate(lines, first):
        if not (fields := text.split()):
            continue
        try:
            *ids, value = *map(int, fields[:-1]), float(fields[-1])
            if len(ids) != 3 or not all(0 <= i < 1 << 16 for i in ids) or not abs(value) < 1e38:
                raise ValueError
            rows.append((*ids, value))
        except ValueError:
            message = f"expected `user service slice value`, not {text[:60]!r}"
            place = f"{file.name} line {number + 1}"
            rejections.append(Rejection(number, "malformed", message, place))
            if len(rejections) > MAX_REJECTIONS:
                raise InputError(f"{file} is not WS-DREAM: {place}: {message}") from None
    return pa.table(list(np.reshape(rows, (-1, 4)).T), names=ROW.names).cast(ROW, safe=False)
