"""The limits on an input file, which every reader checks before it loads the contents."""

from pathlib import Path

from hcc import limits
from hcc.errors import InputError

_OTHER_COLUMNS = 100  # labels, groups and the like


def require_table_fits(source: str, rows: int, columns: int) -> None:
    if columns > limits.MAX_FEATURES + _OTHER_COLUMNS:
        require_features_fit(source, columns)
    limits.require_at_most(rows, limits.MAX_ROWS, f"rows in {source}", "Use a sample of them.")
    limits.require_at_most(rows * columns, limits.MAX_CELLS, f"cells in {source}", "Use a sample of its rows.")


def require_features_fit(source: str, features: int) -> None:
    limits.require_at_most(features, limits.MAX_FEATURES, f"features in {source}", "Select or pool them first.")


def require_readable(path: Path) -> None:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"Cannot read {path}: it is a folder or a pipe. Name a file.")
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    limits.require_at_most(path.stat().st_size, limits.MAX_FILE_BYTES, f"bytes in {path}", "Save a smaller one.")
