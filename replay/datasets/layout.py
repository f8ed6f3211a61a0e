"""Find WS-DREAM's files in a folder or a zip."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import cast

from monitor.errors import InputError

File = Path | zipfile.Path

RESPONSE_TIMES = ("rtdata.txt", "rtmatrix.txt")
MAX_DEPTH = 4
"""Deep enough for any unpacked download, yet a home folder given by mistake is not searched."""


@contextmanager
def find_files(path: Path) -> Iterator[dict[str, File]]:
    """Give the files that lie beside the response times, by their names in lower case."""
    try:
        with ExitStack() as stack:
            root: File = path
            if path.suffix.lower() == ".zip" and not path.is_dir():
                root = zipfile.Path(stack.enter_context(zipfile.ZipFile(path)))
            found = [root] if root.is_file() else list(_search(root, MAX_DEPTH))
            if not found:
                raise InputError(
                    f"{path} holds neither rtdata.txt nor rtMatrix.txt; name a WS-DREAM folder "
                    "or zip (https://wsdream.github.io), or one file of calls"
                )
            if len(found) > 1:
                listing = ", ".join(sorted(map(str, found)))
                raise InputError(f"{path} holds several datasets; unpack and name one: {listing}")
            beside = {file.name.lower(): file for file in cast(File, found[0].parent).iterdir()}
            others = {name: file for name, file in beside.items() if name not in RESPONSE_TIMES}
            yield others | {found[0].name.lower(): found[0]}
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path} is a damaged zip ({error}); download it again") from None
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}") from None


def size_of(file: File) -> int:
    return file.stat().st_size if isinstance(file, Path) else file.root.getinfo(file.at).file_size


def _search(folder: File, depth: int) -> Iterator[File]:
    for entry in folder.iterdir():
        if entry.name.lower() in RESPONSE_TIMES:
            yield entry
        elif depth and entry.is_dir() and not entry.name.startswith("."):
            yield from _search(entry, depth - 1)
