"""Round trips between PlanetLab's nodes (Zhu, Liu, Niu, Li and Zhao; NetLatency-Data on GitHub).

It is published as one matrix of milliseconds for each slice, `PlanetLabData_1` and so on. A NumPy
archive whose `rtt_ms` holds them all will do too. Each node is both a user and a service.
"""

import re
import zipfile
import zlib
from pathlib import Path

import numpy as np

from monitor.errors import InputError, TooLargeError
from replay.datasets.text import MAX_CELLS, read_matrix
from replay.datasets.wsdream import Dataset

_MATRIX = re.compile(r"PlanetLabData_(\d+)(\.txt)?", re.IGNORECASE)
_ARCHIVE, _ARRAY = "rtt.npz", "rtt_ms"


def is_planetlab(path: Path) -> bool:
    return path.suffix.lower() == ".npz" or (path / _ARCHIVE).is_file() or bool(_matrices(path))


def load(path: Path) -> Dataset:
    """Read the matrices in a folder or in its `PlanetLab`, or an archive."""
    try:
        if files := _matrices(path):
            slices = [read_matrix(file)[0] for file in files]
            if len({matrix.shape for matrix in slices}) > 1:
                raise InputError(f"the matrices in {path} differ in size; download them again")
            milliseconds = np.concatenate(slices)
        else:
            milliseconds = _unpack(path / _ARCHIVE if path.is_dir() else path)
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}") from None
    measured = np.isfinite(milliseconds) & (milliseconds >= 0)
    return Dataset.of(np.where(measured, milliseconds / 1000, np.nan))


def _matrices(folder: Path) -> list[Path]:
    files = (*folder.glob("*"), *folder.glob("PlanetLab/*"))
    numbered = {int(match[1]): file for file in files if (match := _MATRIX.fullmatch(file.name))}
    return [numbered[number] for number in sorted(numbered)]


def _unpack(archive: Path) -> np.ndarray:
    try:
        with zipfile.ZipFile(archive) as members, members.open(f"{_ARRAY}.npy") as file:
            if members.getinfo(file.name).file_size > 4 * MAX_CELLS:
                raise TooLargeError(f"{archive} unpacks to over a gigabyte")
            cube = np.lib.format.read_array(file).astype(np.float32)
        if cube.ndim != 3:
            raise ValueError
    except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        needs = f"`{_ARRAY}`, in milliseconds by slice, user and service"
        raise InputError(f"{archive} must be a NumPy archive that holds {needs}") from None
    return cube
