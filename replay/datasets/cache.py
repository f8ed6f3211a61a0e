"""Keep parsed arrays on disk, so that half a gigabyte of text is parsed once."""

import os
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np

from replay.datasets.layout import File, size_of

MIN_BYTES = 32 << 20
"""Less text than this is parsed as fast as it is looked up."""
MAX_ENTRIES = 4


def entry_for(file: File) -> Path | None:
    """Where a large file's array belongs. It is named by content, so it is never stale."""
    if (size := size_of(file)) < MIN_BYTES:
        return None
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(1 << 18):
            checksum = zlib.crc32(block, checksum)
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return root / "trustmon" / "wsdream" / f"{size}-{checksum:08x}.npy"


def recall(entry: Path) -> np.ndarray | None:
    """Map a kept array into memory, where processes share it."""
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(entry, mmap_mode="r"))
    return None


def keep(entry: Path, array: np.ndarray) -> None:
    """Store an array and drop the oldest. A disk that refuses only costs the next run time."""
    with suppress(OSError):
        entry.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=entry.parent) as folder:
            np.save(Path(folder, entry.name), array)
            Path(folder, entry.name).replace(entry)
        for old in sorted(entry.parent.glob("*.npy"), key=os.path.getmtime)[:-MAX_ENTRIES]:
            old.unlink()
