"""Decide which of a sheet's columns are the features, the label and the group."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from hcc.data.numbers import to_numbers
from hcc.data.schema import Schema
from hcc.data.sheet import Sheet, name_key
from hcc.data.spelling import respell
from hcc.errors import InputError

_ROW_NUMBER_NAME = re.compile(r"|#|(.+ )?id|idx|index|(row|sample) ?(no\.?|number)?|no\.?|nr\.?|unnamed: 0(\.\d+)?")
_ROWS_TO_PROVE_A_COUNT = 20  # fewer may run 1, 2, 3 by chance


@dataclass(frozen=True)
class Roles:
    features: list[int]
    label: int | None
    group: int | None
    notes: tuple[str, ...] = ()


def training_roles(sheet: Sheet, label: str | None, group: str | None, drop: Sequence[str]) -> Roles:
    label_column = (sheet.label or _find(sheet, "label")) if label is None else _require(sheet, label, "--label")
    if label_column is None:
        if sheet.names is None:
            raise InputError(
                f"{sheet.source} has no header, so nothing names its label column. "
                "Pass --label first, --label last or --label with a column's number."
            )
        raise InputError(
            f"{sheet.source} has no column named 'label'. Pass --label with one of: {_listed(sheet.names)}."
        )
    group_column = None if group is None else _require(sheet, group, "--group")
    dropped = {_require(sheet, name, "--drop") for name in _each_name(sheet, drop)}
    if label_column == group_column:
        raise InputError(f"{sheet.title(label_column)} cannot be both the label and the group. Choose another --group.")
    features, notes = [], []
    available = _usable(sheet, {label_column, group_column, *dropped})
    for column in available:
        if sheet.cells[column].isna().all():
            notes.append(f"{sheet.source}: {sheet.title(column)} is empty, and was left out.")
        elif len(available) > 1 and _numbers_the_rows(sheet, column):
            notes.append(f"{sheet.source}: {sheet.title(column)} numbers the rows, and was left out.")
        else:
            features.append(column)
    if not features:
        raise InputError(f"{sheet.source} has no feature columns. It needs columns of numbers beside the label.")
    for name, count in Counter(names_of(sheet, features) or ()).items():
        if count > 1:
            raise InputError(f"{sheet.source} has {count} columns named {name!r}. Give each its own name.")
    return Roles(features, label_column, group_column, tuple(notes))


def matching_roles(sheet: Sheet, like: Schema, label: str | None, group: str | None, drop: Sequence[str]) -> Roles:
    """Find a model's features in another table. Its label, its group and the columns to drop may be absent."""
    group_column = None if group is None else _find(sheet, group)
    ignored = {group_column, *(_find(sheet, name) for name in _each_name(sheet, drop))}
    label_column = sheet.label if label is None else _require(sheet, label, "--label")
    available = _usable(sheet, {*ignored, label_column})
    if like.feature_names is None or names_of(sheet, available) is None:
        features, label_column = _match_by_position(sheet, like, available, label_column)
        return Roles(features, label_column, group_column)
    features = match_by_name(sheet, like.feature_names)
    if label_column is None:
        others = sorted(set(range(sheet.cells.shape[1])) - ignored - set(features))
        label_column = _find_labels(sheet, like, others, guess=bool(like.labels) and like.label_column is None)
    return Roles(features, label_column, group_column)


def names_of(sheet: Sheet, columns: Sequence[int]) -> tuple[str, ...] | None:
    if sheet.names is None or not any(sheet.names[column] for column in columns):
        return None
    return tuple(sheet.names[column] or f"column {column + 1}" for column in columns)


def match_by_name(sheet: Sheet, wanted: tuple[str, ...]) -> list[int]:
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for column, name in enumerate(names_of(sheet, range(sheet.cells.shape[1])) or ()):
        exact.setdefault(name, []).append(column)
        loose.setdefault(name_key(name), []).append(column)
    spare = {
        key: [column for column in columns if sheet.handle(column) not in wanted] for key, columns in loose.items()
    }
    found = [exact.get(name) or spare.get(name_key(name), []) for name in wanted]
    if absent := [name for name, columns in zip(wanted, found, strict=True) if not columns]:
        raise InputError(
            f"{sheet.source} lacks {len(absent)} of the model's {len(wanted)} features: {_listed(absent)}. "
            f"Its columns are {_listed(exact)}. Name them as in training."
        )
    for name, columns in zip(wanted, found, strict=True):
        if len(columns) > 1:
            raise InputError(f"{sheet.source} has {len(columns)} columns named {name!r}. Give each its own name.")
    return [columns[0] for columns in found]


def _match_by_position(
    sheet: Sheet, like: Schema, available: list[int], label: int | None
) -> tuple[list[int], int | None]:
    if len(available) != like.n_features:
        available = [column for column in available if sheet.cells[column].notna().any()]
    if label is None and (len(available) > like.n_features or sheet.names):
        label = _find_labels(sheet, like, available, guess=len(available) > like.n_features)
    features = [column for column in available if column != label]
    if len(features) == like.n_features + 1 and _numbers_the_rows(sheet, features[0], expected=label is not None):
        features = features[1:]
    if len(features) != like.n_features:
        raise InputError(
            f"{sheet.source} has {len(features)} feature columns, but the model takes {like.n_features}. "
            "Give the same columns as in training, with the labels, if any, in a column named 'label'."
        )
    return features, label


def _find_labels(sheet: Sheet, like: Schema, among: list[int], guess: bool) -> int | None:
    """The column named as in training; failing that, the only one that holds the model's labels."""
    for name in (like.label_column or "label", "label"):
        if (column := _named(sheet, name)) in among:
            return column
    if not guess or not among:
        return None
    known = set(like.labels)
    position = _at_position(sheet, like.label_column or "")
    options = [position] if position in among else among if len(among) < like.n_features else [among[0], among[-1]]
    holding = [
        column
        for column in dict.fromkeys(options)
        if known and np.mean([text in known for text in respell(sheet.texts(column), known)]) > 0.5
    ]
    if not holding and (not known or len(among) > like.n_features):  # a model may know its classes only by number
        holding = [column for column in options if column == position or _is_text(sheet, column)]
    return holding[0] if len(holding) == 1 else None


def _is_text(sheet: Sheet, column: int) -> bool:
    return bool(np.isnan(to_numbers(sheet.cells[column], sheet.decimal)).all())


def _numbers_the_rows(sheet: Sheet, column: int, expected: bool = False) -> bool:
    """Distinct whole numbers that are named like an index, or that count. Such a column often gives the class away."""
    name = re.sub(r"(?<=[a-z])(?=I[Dd]$)", " ", sheet.names[column]) if sheet.names else ""
    named = sheet.features is None and sheet.names is not None and _ROW_NUMBER_NAME.fullmatch(name_key(name))
    start = to_numbers(sheet.cells[column].iloc[:_ROWS_TO_PROVE_A_COUNT], sheet.decimal)
    if (start != np.round(start)).any() or len(set(start)) < len(start):
        return False
    values = to_numbers(sheet.cells[column], sheet.decimal)
    if (values != np.round(values)).any():
        return False
    if named and (column == 0 and name_key(name) in ("", "unnamed: 0")):
        return True  # a DataFrame's index, which repeats where frames were joined
    if len(np.unique(values)) < len(values):
        return False
    if named or expected:
        return True
    counts = values.max() - values.min() == len(values) - 1 and (values.min() in (0, 1) or column == 0)
    leads = column == 0 and sheet.names is None and (np.diff(values) > 0).all()
    return len(values) >= _ROWS_TO_PROVE_A_COUNT and bool(counts or leads)


def _usable(sheet: Sheet, taken: set[int | None]) -> list[int]:
    """Without the nameless, empty columns that stray separators leave."""
    return [
        column
        for column in sheet.features or range(sheet.cells.shape[1])
        if column not in taken and not _is_stray(sheet, column)
    ]


def _is_stray(sheet: Sheet, column: int) -> bool:
    return not (sheet.names and sheet.names[column]) and bool(sheet.cells[column].isna().all())


def _each_name(sheet: Sheet, names: Sequence[str]) -> list[str]:
    """ "a,b" means two columns, unless one has that name."""
    return [part for name in names for part in ([name] if _named(sheet, name) is not None else name.split(","))]


def _named(sheet: Sheet, name: str) -> int | None:
    names = sheet.names or ()
    found = [column for column, own in enumerate(names) if own == name]
    found = found or [column for column, own in enumerate(names) if name_key(own) == name_key(name)]
    if len(found) > 1:
        raise InputError(f"{sheet.source} has {len(found)} columns named {name!r}. Give each its own name.")
    return found[0] if found else None


def _at_position(sheet: Sheet, name: str) -> int | None:
    name = name_key(name)
    if name.isdecimal():
        return int(name) - 1 if 1 <= int(name) <= sheet.cells.shape[1] else None
    columns = {"first": sheet.cells.columns, "last": sheet.cells.columns[::-1]}.get(name, ())
    return next((int(column) for column in columns if not _is_stray(sheet, int(column))), None)


def _find(sheet: Sheet, name: str) -> int | None:
    column = _named(sheet, name)
    return _at_position(sheet, name) if column is None else column


def _require(sheet: Sheet, name: str, option: str) -> int:
    column = _find(sheet, name)
    if column is None:
        choices = f"one of {_listed(sheet.names)}" if sheet.names else "first, last"
        raise InputError(
            f"{sheet.source} has no {'column' if sheet.names else 'header, so no column is'} named {name!r}. "
            f"Give {option} {choices} or a number from 1 to {sheet.cells.shape[1]}."
        )
    return column


def _listed(names: Iterable[str]) -> str:
    shown = [repr(name) for name in names if name]
    return ", ".join(shown if len(shown) <= 12 else [*shown[:8], "...", *shown[-3:]])
