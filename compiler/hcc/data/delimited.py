"""Read CSV and TSV files, plain or gzipped."""

import csv
import gzip
import re
import warnings
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from hcc import limits
from hcc.data.layout import Layout, find_layout
from hcc.data.numbers import is_number, to_numbers
from hcc.data.sheet import Sheet, name_key
from hcc.errors import InputError

_HEAD_LINES = 100
_BLOCK = 1 << 20
_LONGEST_LINE = 8 * _BLOCK
_TOTALS = {"total", "totals", "grand total", "sum"}


def read_delimited(path: Path, expected_names: Collection[str]) -> Sheet:
    for lines in _count_lines(path):  # an endless line is refused before the head is held in memory
        if lines >= _HEAD_LINES:
            break
    with _opened(path) as file:
        layout = find_layout(list(islice(file, _HEAD_LINES)), str(path), expected_names)
    for lines in _count_lines(path):
        rows = lines - layout.skipped
        limits.require_at_most(rows, limits.MAX_ROWS, f"or more rows in {path}", "Use a sample of them.")
        limits.require_at_most(rows * layout.width, limits.MAX_CELLS, f"or more cells in {path}", "Use fewer rows.")
    cells = _parse(path, layout)
    if layout.names is not None:
        _refuse_cells_past_header(path, cells, len(layout.names))
    cells, notes = _samples_only(cells, layout, str(path))

    def texts(column: int) -> list[str]:
        written = cells[column]
        if pd.api.types.infer_dtype(written) != "string":
            written = _parse(path, layout, usecols=[column], dtype=str)[column].loc[cells.index]
        return [cell.strip() for cell in written.fillna("").tolist()]

    names = None if layout.names is None else layout.names + ("",) * (layout.width - len(layout.names))
    return Sheet(str(path), names, cells, texts, layout.decimal, layout.notes + notes)


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise _not_text(path) from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{path} is cut off, or is not a gzip file. Copy or compress it again.") from None
    except (csv.Error, pd.errors.ParserError) as error:
        if "out of memory" in str(error):
            raise MemoryError from None
        if ragged := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error)):
            raise _too_many_cells(path, int(ragged[2]), int(ragged[3]), int(ragged[1])) from None
        raise InputError(
            f"{path} cannot be read as a table. Look for a quote that is never closed ({error})."
        ) from None


def _not_text(path: Path) -> InputError:
    return InputError(f'{path} is not UTF-8 text. Save it again as "CSV UTF-8".')


def _too_many_cells(path: Path, row: int, found: int, expected: int) -> InputError:
    return InputError(
        f"{path}, row {row} has {found} cells where {expected} are expected. "
        "Name every column, and put quotes around a cell that holds the separator."
    )


def _count_lines(path: Path) -> Iterator[int]:
    """A running count, in constant memory, so that a file past the limits is refused before it is parsed."""
    lines = size = unbroken = 0
    with _opened(path) as file:
        while block := file.read(_BLOCK):
            if "\0" in block:
                raise _not_text(path)
            size, lines = size + len(block), lines + block.count("\n")
            unbroken = 0 if "\n" in block else unbroken + len(block)
            limits.require_at_most(size, limits.MAX_FILE_BYTES, f"or more bytes in {path}", "Use fewer rows.")
            limits.require_at_most(
                unbroken, _LONGEST_LINE, f"or more bytes in a line of {path}", "Give each row a line."
            )
            yield lines


def _parse(path: Path, layout: Layout, **options: Any) -> pd.DataFrame:
    with _opened(path) as file, warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        cells: pd.DataFrame = pd.read_csv(
            file,
            sep=r"\s+" if layout.separator == " " else layout.separator,
            decimal="," if layout.decimal == "," and layout.separator != "," else ".",
            names=range(layout.width),
            skiprows=layout.skipped,
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
            **options,
        )
    return cells.set_axis(range(layout.skipped + 1, layout.skipped + 1 + len(cells)))


def _refuse_cells_past_header(path: Path, cells: pd.DataFrame, width: int) -> None:
    overflowing = cells.iloc[:, width:].notna().any(axis=1)
    if overflowing.any():
        raise _too_many_cells(path, int(cells.index[overflowing][0]), cells.shape[1], width)


def _samples_only(cells: pd.DataFrame, layout: Layout, source: str) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Leave out empty rows, comments, rules, repeats of the header and a closing total."""
    numeric = cells.select_dtypes(["number", "bool"])
    keep, notes = numeric.notna().any(axis=1).to_numpy(copy=True), []
    words = cells.drop(columns=numeric.columns)
    for position, row in zip(np.flatnonzero(~keep).tolist(), words[~keep].to_numpy(dtype=object), strict=True):
        texts = [text for cell in row if not pd.isna(cell) and (text := str(cell).strip())]
        if any(map(is_number, texts)):
            keep[position] = True
        elif texts and texts == [name for name in layout.names or () if name]:
            notes.append(f"{source}: row {cells.index[position]} repeats the header, and was skipped.")
        elif texts and not re.fullmatch(r"[-=_*`]{3,}", "".join(texts)):
            keep[position] = not (texts[0].startswith("#") and len(texts) < max(2, layout.width))
    cells = cells if keep.all() else cells[keep]
    if len(cells) > 2 and _ends_in_total(cells, layout.decimal):
        notes.append(f"{source}: row {cells.index[-1]} is a total, and was skipped.")
        cells = cells.iloc[:-1]
    return cells, tuple(notes)


def _ends_in_total(cells: pd.DataFrame, decimal: str | None) -> bool:
    if not any(name_key(str(cell)).rstrip(":") in _TOTALS for cell in cells.iloc[-1]):
        return False
    columns = (to_numbers(cells[column], decimal) for column in cells)
    return any(values[-1] and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-3, atol=0) for values in columns)
