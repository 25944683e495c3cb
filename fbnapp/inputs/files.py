"""Read a user's file, or say why that is not possible."""

import csv
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fbnapp.errors import InputError

_ANNEX_POINTER = b"/annex/objects/"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a library raises on a bad file into an error that names the file."""
    if path.is_symlink() and not path.exists():
        raise InputError(f"{path}: the link's content is not here. Fetch it with `datalad get` or `git annex get`.")
    try:
        yield
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: this is not UTF-8 text. Save it as UTF-8 CSV or TSV.") from error
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path}: {error.strerror or 'no such file'}.") from error
    except MemoryError:
        raise
    except Exception as error:
        _refuse_annex_pointer(path)
        raise InputError(f"{path}: the file is damaged or cut off ({error}).") from error


def read_text(path: Path) -> str:
    """Return a text file's content."""
    with reading(path):
        text = path.read_text(encoding="utf-8-sig")
    if text.startswith("/annex/"):
        _refuse_annex_pointer(path)
    return text


def read_json(path: Path) -> dict[str, Any]:
    """Return a JSON file's object."""
    with reading(path):
        content = json.loads(read_text(path))
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected a JSON object.")
    return content


def split_rows(path: Path, text: str, delimiter: str) -> list[list[str]]:
    """Return the cells of delimited text without stray spaces, one list for each line."""
    with reading(path):
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        return [[cell.replace("\xa0", " ").replace("\0", "").strip() for cell in row] for row in rows]


def filled_width(cells: list[str]) -> int:
    """Count a row's cells up to the last that is not empty."""
    return max((place for place, cell in enumerate(cells, 1) if cell), default=0)


def _refuse_annex_pointer(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(len(_ANNEX_POINTER)) == _ANNEX_POINTER:
            raise InputError(f"{path}: this is a git-annex pointer. Fetch its content with `datalad get`.")
