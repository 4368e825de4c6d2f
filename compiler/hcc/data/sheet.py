"""A file's cells, before anyone has said which columns are features."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Sheet:
    """`cells` has its columns numbered from 0, and for an index the row numbers that a spreadsheet would show."""

    source: str
    names: tuple[str, ...] | None
    cells: pd.DataFrame
    texts: Callable[[int], list[str]]  # a column as it was written, with "" for an empty cell
    decimal: str | None = None  # the decimal mark, where the file shows it
    notes: tuple[str, ...] = ()
    features: range | None = None  # the only columns that can be features, where the format says so
    label: int | None = None  # likewise

    def title(self, column: int) -> str:
        """The column, as a message names it."""
        return f"column {self.names[column]!r}" if self.names and self.names[column] else f"column {column + 1}"

    def handle(self, column: int) -> str:
        """What an option would say to mean the column."""
        return self.names[column] if self.names and self.names[column] else str(column + 1)

    def place(self, position: int, column: int) -> str:
        return f"{self.source}, row {self.cells.index[position]}, {self.title(column)}"


def name_key(name: str) -> str:
    """Equal for names that differ only in letter case, or in how their words are joined."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())
