"""The rows of `--data`: read them, and give them to a model's candidates for calibration and validation."""

from dataclasses import replace
from typing import Any

import numpy as np

from hcc.data.encoded_labels import are_numbers
from hcc.data.numbers import filled
from hcc.data.rows import read_rows
from hcc.data.schema import Schema, Table
from hcc.errors import InputError
from hcc.fitting.splits import numbered
from hcc.importers.checks import chosen_rows
from hcc.importers.source import Source
from hcc.importers.windows import Rate, Span, read_windows
from hcc.ir.arrays import Ints, as_float32
from hcc.ir.candidates import Candidates, Sample
from hcc.passes.fill import with_fill
from hcc.reference.floating import run_float
from hcc.stages.stream.front_end import stream_front_end

_VALIDATION_VALUES = 4_000_000
_ROWS_TO_SPLIT = 2_000
_FEWEST_SAVED_ROWS = 6
_NEEDS_FILL = "This model has no branch or imputer for a missing value. `hcc compile --fill VALUE` gives blanks one."


def read_data(
    source: Source, data: Any, *, drop_missing: bool | None = None, hop: Span = None, rate: Rate = None, **options: Any
) -> Table:
    """With NaN for the blanks that the model can take. `options` are those of `read_rows`.

    Other unusable rows are left out with a note. With `drop_missing` False they are an error; with True, rows with
    blanks are left out too. `hop` and `rate` are for a network over time, whose rows are windows.
    """
    if source.window is not None and not isinstance(data, Table):
        return read_windows(source.window, data, hop, rate, drop_missing=drop_missing is not False, **options)
    require_no_timing(source, hop, rate)
    schema = Schema.of(source.candidates)
    imported = source.imported
    if imported is None:
        return read_rows(data, schema, drop_missing=drop_missing is not False, **options)
    schema = replace(schema, takes_label_names=are_numbers(schema.labels))
    try:
        # Blanks are allowed only once they are met, since that changes how a file's empty columns are read.
        return read_rows(data, schema, drop_missing=bool(drop_missing), **options)
    except InputError as error:
        refusal = error
    try:
        with_blanks = replace(schema, fill=np.full(schema.n_features, np.nan))
        table = read_rows(data, with_blanks, drop_missing=drop_missing is None, **options)
    except InputError as error:
        raise InputError(" ".join([str(error), *imported.notes])) from None
    if drop_missing is not None and not _takes_blanks(source):
        raise InputError(f"{refusal} {_NEEDS_FILL}")
    return table


def require_no_timing(source: Source, hop: Span, rate: Rate) -> None:
    if source.window is None and (hop is not None or rate is not None):
        raise InputError(
            "--hop and --rate are for an ONNX network with convolutions over time. Leave them out: a model from "
            "`hcc train` keeps those that it was trained with."
        )


def _takes_blanks(source: Source) -> bool:
    return source.candidates.fill is not None or (source.imported is not None and bool(source.imported.takes_nan.all()))


def usable_rows(source: Source, table: Table) -> Table:
    """Without the rows that hold an infinity, or a blank that the model cannot take."""
    unusable = np.isinf(as_float32(table.features)).any(axis=1)
    notes = []
    if unusable.any():
        notes.append(f"{unusable.sum():,} of the {unusable.size:,} data rows hold an infinity, and were left out.")
    blank = np.isnan(table.features).any(axis=1)
    if blank.any() and not _takes_blanks(source):
        notes.append(f"{blank.sum():,} of the {blank.size:,} data rows hold a NaN, and were left out. {_NEEDS_FILL}")
        unusable |= blank
    if unusable.all():
        raise InputError("The data has no row of finite numbers. Give some of the model's training rows.")
    return replace(table.take(np.flatnonzero(~unusable)), notes=(*table.notes, *notes)) if notes else table


def split_saved_rows(source: Source) -> tuple[Source, Table]:
    """Take calibration rows out of the saved test rows, since a test row may not calibrate or choose anything."""
    test = source.candidates.test
    if test is None or len(test.features) < _FEWEST_SAVED_ROWS:
        raise InputError(
            "This model was not trained by hcc, so it holds no rows from which to learn the features' ranges. "
            "Pass --data FILE (data=... in Python) with some of its training rows."
        )
    distinct = np.unique(test.features, axis=0, return_inverse=True)[1]
    order = np.random.default_rng(0).permutation(distinct.max() + 1)  # copies of a row stay on one side
    taken = order[distinct.ravel()] < np.clip(len(order) // 3, 1, _ROWS_TO_SPLIT)
    kept = test.take(np.flatnonzero(~taken))
    note = (
        f"With no --data, {taken.sum():,} of the {len(taken):,} saved test rows calibrate the build, and no longer "
        "count as test rows. Pass --data with some training rows to test on them all."
    )
    candidates = replace(source.candidates, test=kept if kept.labels else None)
    return replace(source, candidates=candidates), Table(test.features[taken], notes=(note,))


def with_rows(source: Source, table: Table) -> Source:
    candidates = source.candidates
    rows = chosen_rows(table)
    if candidates.has_one_class and table.labels is not None:  # or faults would be taken for normal
        [label] = candidates.labels
        rows = rows[np.array(table.labels)[rows] == label]
        if not len(rows):
            raise InputError(f"--data says what is normal, and none of it has the label {label!r}. Pass it as --test.")
    calibration = rows
    if table.labels is not None and (source.imported is not None or candidates.validation is None):
        if len(rows) >= _ROWS_TO_SPLIT:
            calibration, rows = np.array_split(rows, 2)
        features = as_float32(table.features[rows])
        if source.imported is None:  # an imported model is compared with the C on the blanks themselves
            features = filled(features, candidates.fill)
        validation = Sample(features, tuple(table.labels[row] for row in rows), from_data=True)
        if any(front_end.needs_recordings for front_end in candidates.front_ends):
            validation = _whole_recordings(candidates, table)
        candidates = replace(candidates, validation=validation)
        if source.imported is not None:
            candidates = _scored(candidates, validation)
        source = replace(source, validated_on_data=True)
    groups = _row_groups(candidates, table)
    candidates = replace(
        candidates,
        calibration=as_float32(filled(table.features[calibration], candidates.fill)),
        calibration_groups=None if groups is None else groups[calibration],
        calibration_is_rebuilt=False,
        label_column=table.label_column or candidates.label_column,
        ignored_columns=candidates.ignored_columns or table.ignored_columns,  # so that `verify` drops them too
        notes=candidates.notes + table.notes,
    )
    if table.recordings and not candidates.recordings:
        signal = stream_front_end(candidates.best.model).format
        candidates = replace(candidates, recordings=table.recordings.excerpt(signal))
    return replace(source, candidates=candidates)


def _whole_recordings(candidates: Candidates, table: Table) -> Sample:
    """The labelled rows of some recordings, with their samples."""
    recordings = table.recordings
    assert recordings and table.labels
    order = np.random.default_rng(0).permutation(len(recordings))
    sizes = np.array([clip.size for clip in recordings.clips])[order]
    kept = np.sort(order[np.cumsum(sizes) - sizes < _VALIDATION_VALUES])
    counts = stream_front_end(candidates.best.model).format.answer_counts(recordings.clips)
    rows = np.flatnonzero(np.repeat(np.isin(np.arange(len(counts)), kept), counts))
    labels = tuple(table.labels[row] for row in rows)
    return Sample(as_float32(table.features[rows]), labels, from_data=True, recordings=recordings.take(kept.tolist()))


def _scored(candidates: Candidates, sample: Sample) -> Candidates:
    [member] = candidates.members
    right = run_float(with_fill(candidates).best.model, sample.features).classes == sample.classes(candidates.labels)
    return replace(candidates, members=(replace(member, accuracy=float(right.mean())),), scored_rows=len(right))


def _row_groups(candidates: Candidates, table: Table) -> Ints | None:
    """Without groups, the windows of one span still belong together, since they overlap."""
    if table.groups:
        return np.unique(table.groups, return_inverse=True)[1]
    if not table.recordings:
        return None
    counts = stream_front_end(candidates.best.model).format.answer_counts(table.recordings.clips)
    labels = np.array(table.labels or [""] * len(table.features), dtype=object)
    changes = np.cumsum(labels != np.roll(labels, 1))
    return numbered(np.repeat(np.arange(len(counts)), counts) + changes)
