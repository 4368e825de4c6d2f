"""Rows for an existing model, from a file or from Python."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from hcc.data.numbers import is_number
from hcc.data.recordings.answers import read_answers
from hcc.data.schema import Schema, Table
from hcc.data.spelling import respell
from hcc.data.table import read_table
from hcc.data.typed import frame_sheet
from hcc.errors import InputError
from hcc.ir.arrays import Floats
from hcc.ir.detection import DetectorFormat
from hcc.ir.labels import label_texts


def read_rows(
    source: Any,
    like: Schema,
    *,
    label: str | None = None,
    drop: Sequence[str] = (),
    ignore_labels: bool = False,
    background: Any = None,
    **of_files: Any,
) -> Table:
    """`source` is a path or several, an `(X, y)` pair, `X` alone or a Table.

    Nothing is filled in: NaN passes through from arrays, and a blank cell becomes NaN if the model takes blanks.
    A model of recordings takes recordings in place of `X`, and gets a row for each of its answers on them.
    `of_files` are the options `labels`, `label_pattern`, `keep` and `drop_missing`, as `read_table` has them.
    A detector also takes recordings of `background`, with or without a `source`.
    """
    if background is not None and not any(isinstance(each.format, DetectorFormat) for each in like.front_ends):
        raise InputError("--test-background is for a model that was trained with --detect. Leave it out.")
    if like.recording_schema and not isinstance(source, Table):
        return read_answers(source, like, background, label=label, drop=drop, ignore_labels=ignore_labels, **of_files)
    paths = list(source) if isinstance(source, list | tuple) else [source]
    if paths and all(isinstance(path, str | PathLike) and not is_number(str(path)) for path in paths):
        table = read_table(paths, label=label, drop=drop, like=like, ignore_labels=ignore_labels, **of_files)
        return table.unfilled()
    return source if isinstance(source, Table) else _from_python(source, like, label, drop, ignore_labels)


def require_rows_for_labels(data: Any = None, labels: Any = None, test: Any = None, test_labels: Any = None) -> None:
    """A file of labels belongs to a file of rows."""
    for rows, own, flag, rows_flag in (
        (data, labels, "--labels", "--data"),
        (test, test_labels, "--test-labels", "--test"),
    ):
        if own is not None and not isinstance(rows, str | PathLike):
            raise InputError(f"{flag} holds the labels of a file or a folder. Name that with {rows_flag}.")


def _from_python(source: Any, like: Schema, label: str | None, drop: Sequence[str], ignore_labels: bool) -> Table:
    is_pair = isinstance(source, tuple) and len(source) == 2 and _is_table(source[0])
    rows, labels = source if is_pair else (source, None)
    groups = None
    if isinstance(rows, pd.Series):
        rows = rows.to_frame().T
    if isinstance(rows, pd.DataFrame):
        if like.group_column in rows.columns:
            groups = label_texts(rows[like.group_column])
        rows, labels = _from_frame(rows.drop(columns=list(drop), errors="ignore"), labels, like, label)
    features = _features(rows, like.n_features)
    if labels is None or ignore_labels:
        return Table(features, None, like.feature_names)
    labels = respell(_labels(labels, len(features)), like.labels)
    return Table(features, labels, like.feature_names, like.label_column, groups)


def _is_table(rows: Any) -> bool:
    return len(rows.shape) == 2 if hasattr(rows, "shape") else isinstance(rows, list | tuple) and np.ndim(rows[:1]) == 2


def _from_frame(frame: pd.DataFrame, labels: Any, like: Schema, label: str | None) -> tuple[pd.DataFrame, Any]:
    label = label or like.label_column or "label"
    if label in frame.columns and label not in (like.feature_names or ()):
        labels = frame[label] if labels is None else labels
        frame = frame.drop(columns=label)
    sheet = frame_sheet(frame, "The DataFrame")
    if like.feature_names and sheet.names:
        frame = frame.iloc[:, sheet.match(like.feature_names)]
    return frame, labels


def _features(rows: Any, count: int) -> Floats:
    try:
        if isinstance(rows, pd.DataFrame):
            rows = rows.to_numpy(dtype=np.float64, na_value=np.nan)
        array = np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows)
        if np.iscomplexobj(array):
            raise TypeError("they are complex")
        features = np.atleast_2d(array.astype(np.float64))
    except (TypeError, ValueError) as error:
        raise InputError(f"The features must be rows of {count} numbers each: {error}") from None
    if features.ndim != 2:
        raise InputError(f"The features have the shape {features.shape}. Reshape them to one row for each sample.")
    if features.shape[1] != count:
        raise InputError(f"The rows have {features.shape[1]} features, but the model takes {count}.")
    return features


def _labels(labels: Any, count: int) -> tuple[str, ...]:
    array = np.asarray(labels, dtype=object)
    if array.ndim not in (1, 2) or len(array) != count:
        raise InputError(f"The labels have the shape {array.shape}. Give one label for each of the {count} rows.")
    if array.ndim == 2 and array.shape[1] > 1:
        return tuple("/".join(filter(None, label_texts(levels))) for levels in array)  # a column for each level
    return label_texts(array.ravel())
