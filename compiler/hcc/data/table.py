"""Read a data file into features and labels. docs/data-files.md states the rules for users."""

import shlex
from collections.abc import Collection, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from hcc import limits
from hcc.data.columns import Roles, matching_roles, names_of, training_roles
from hcc.data.delimited import read_delimited
from hcc.data.numbers import is_missing, readings, to_numbers
from hcc.data.schema import Schema, Table
from hcc.data.sheet import Sheet, name_key
from hcc.data.size import require_features_fit, require_readable
from hcc.data.spelling import lookalikes, respell, unify_accents
from hcc.data.typed import read_npy, read_npz, read_parquet
from hcc.errors import InputError
from hcc.ir.arrays import Bools, Floats

__all__ = ["Schema", "Table", "read_table"]

_TYPED_READERS = {".parquet": read_parquet, ".pq": read_parquet, ".npy": read_npy, ".npz": read_npz}
_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".json", ".jsonl", ".zip", ".bz2", ".xz", ".mat", ".h5", ".pkl", ".joblib"}


def read_table(
    path: str | PathLike[str],
    *,
    label: str | None = None,
    group: str | None = None,
    drop: Sequence[str] = (),
    drop_missing: bool = False,
    like: Schema | None = None,
    ignore_labels: bool = False,
) -> Table:
    """Read training data or, given `like`, more rows for a model, whose labels may be absent or ignored."""
    expected = [label, group, *drop, *((like.label_column, *(like.feature_names or ())) if like else ())]
    sheet = _read_sheet(Path(path), [name for name in expected if name and name not in ("first", "last")])
    if sheet.cells.empty:
        raise InputError(f"{path} has no data rows. It needs one row of numbers for each sample.")
    roles = matching_roles(sheet, like, label, group, drop) if like else training_roles(sheet, label, group, drop)
    require_features_fit(sheet.source, len(roles.features))

    features = _feature_values(sheet, roles.features)
    texts = {column: sheet.texts(column) for column in (roles.label, roles.group) if column is not None}
    if like and roles.label is not None and (ignore_labels or not any(texts[roles.label])):
        del texts[roles.label]
    bad = np.isnan(features) if like else ~(np.abs(features) <= limits.MAX_MAGNITUDE)
    bad = np.column_stack([bad, *([not text for text in column] for column in texts.values())])
    keep = ~bad.any(axis=1)
    notes = [*sheet.notes, *roles.notes]
    if not keep.all():
        notes.append(_excuse_bad_cells(sheet, roles, [*roles.features, *texts], bad, drop_missing))
        features, texts = (
            features[keep],
            {key: np.array(column, object)[keep].tolist() for key, column in texts.items()},
        )

    labels = tuple(texts[roles.label]) if roles.label in texts else None
    if labels and like:
        labels = respell(labels, like.labels)
        if label is None and like.label_column is None and name_key(sheet.handle(roles.label or 0)) != "label":
            notes.append(f"{path}: {sheet.title(roles.label or 0)} was read as the labels.")
        if like.labels and set(labels).isdisjoint(like.labels):
            notes.append(
                f"{path}: its labels, such as {labels[0]!r}, are none of the model's, such as {like.labels[0]!r}. "
                "Write them as the model does to measure accuracy."
            )
    elif labels:
        labels = unify_accents(labels)
        notes += [
            f"{path}: the labels {' and '.join(map(ascii, spellings))} look alike, but are kept as separate classes."
            for spellings in lookalikes(labels)[:3]
        ]
    return Table(
        features,
        labels,
        like.feature_names if like else names_of(sheet, roles.features),
        None if roles.label is None else sheet.names[roles.label] or label if sheet.names else label,
        None if roles.group is None else tuple(texts[roles.group]),
        tuple(notes),
    )


def _feature_values(sheet: Sheet, columns: Sequence[int]) -> Floats:
    """With NaN for every cell that is no number."""
    features = np.empty((len(columns), len(sheet.cells)))
    for position, column in enumerate(columns):
        features[position] = to_numbers(sheet.cells[column], sheet.decimal)
    return np.ascontiguousarray(features.T)


def _read_sheet(path: Path, expected_names: Collection[str]) -> Sheet:
    require_readable(path)
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise InputError(f"hcc does not read data from {suffix} files. Save {path} as CSV, Parquet or a NumPy array.")
    return _TYPED_READERS[suffix](path) if suffix in _TYPED_READERS else read_delimited(path, expected_names)


def _excuse_bad_cells(sheet: Sheet, roles: Roles, columns: list[int], bad: Bools, drop_missing: bool) -> str:
    """The note that says which rows go, or the error that names the first bad cell."""
    hopeless = [column for column, share in zip(columns, bad.mean(axis=0), strict=True) if share > 0.5]
    hopeless = [column for column in hopeless if column in roles.features] if len(bad) > 2 else []
    rows = np.asarray(bad.any(axis=1))
    position = int(bad[:, columns.index(hopeless[0])].argmax() if hopeless else rows.argmax())
    column = hopeless[0] if hopeless else columns[int(bad[position].argmax())]
    cell = sheet.cells[column].iloc[position]
    text = "" if np.all(pd.isna(cell)) else str(cell).strip()
    values = set(readings(text).values())
    if len(values) > 1:
        raise InputError(
            f"{sheet.place(position, column)}: {text!r} could be {min(values):g} or {max(values):g}. "
            "Save the file with decimal points, and with no thousands separators."
        )
    if is_missing(text):
        fault = f"the value is missing ({text!r})" if text else "the value is missing"
    else:
        fault = f"{text[:40]!r} is " + (f"beyond ±{limits.MAX_MAGNITUDE:g}" if values else "not a number")
    if hopeless and not (drop_missing and is_missing(text) and not rows.all()):
        options = " ".join(f"--drop {shlex.quote(sheet.handle(column))}" for column in hopeless[:8])
        raise InputError(
            f"{sheet.place(position, column)}: {fault}, like most of that column. "
            f"Write it as plain numbers, or leave it out of training with {options}."
        )
    if rows.all():
        raise InputError(f"{sheet.place(position, column)}: {fault}. Correct it; no row is without such a cell.")
    if not drop_missing:
        raise InputError(
            f"{sheet.place(position, column)}: {fault}. Correct it, or leave such rows out "
            f"({rows.sum():,} of {len(rows):,}), as `hcc train --drop-missing` does."
        )
    return (
        f"{sheet.source}: {rows.sum():,} of {len(rows):,} rows have a missing or unusable cell, and were left out. "
        f"The first is row {sheet.cells.index[int(rows.argmax())]}."
    )
