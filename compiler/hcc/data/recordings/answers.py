"""Turn recordings into a table with a row for each answer, which the rest of hcc treats as any other rows."""

from collections.abc import Sequence
from typing import Any, Protocol, cast

import numpy as np

from hcc import limits
from hcc.data.recordings.arrays import to_recordings
from hcc.data.recordings.detector_rows import read_streams
from hcc.data.recordings.recording import ReadOptions
from hcc.data.schema import Schema, Table
from hcc.errors import InputError
from hcc.ir.arrays import Floats, Ints
from hcc.ir.detection import DetectorFormat
from hcc.ir.recordings import Recordings
from hcc.ir.rows import Rows
from hcc.ir.signal_format import SignalFormat


class _StreamFrontEnd(Protocol):
    format: SignalFormat
    columns: Ints

    def rows(self, recordings: Recordings) -> Rows: ...


def read_answers(source: Any, like: Schema, background: Any = None, **asked: Any) -> Table:
    """The table holds the recordings that have an answer, and the front ends' features at each answer.

    `asked` are fields of ReadOptions.
    """
    front_ends = cast(Sequence[_StreamFrontEnd], like.front_ends)
    signal = front_ends[0].format
    if isinstance(signal, DetectorFormat):
        return read_streams(source, like, signal, background, **asked)
    options = ReadOptions(events=not signal.window, like=like.recording_schema, known_labels=like.labels, **asked)
    given = to_recordings(source, options).with_short_names()
    too_short = f"shorter than the window of {signal.window:,} samples"
    recordings, notes = filling_a_window(given, signal.window, too_short)
    if not len(recordings):
        raise InputError(f"Every recording is {too_short}, so there is no answer. Give a longer one.")
    counts = signal.answer_counts(recordings.clips)
    cells = int(counts.sum()) * like.n_features
    limits.require_at_most(cells, limits.MAX_CELLS, "features of windows", "Give fewer recordings at a time.")

    groups = recordings.groups
    return Table(
        _features(front_ends, recordings),
        recordings.answer_labels(signal),
        groups=None if groups is None else tuple(np.repeat(np.array(groups, dtype=object), counts)),
        notes=notes,
        warnings=given.warnings,
        recordings=recordings,
    )


def _features(front_ends: Sequence[_StreamFrontEnd], recordings: Recordings) -> Floats:
    """Each front end fills its own columns. A narrow one often has only columns of a wider one."""
    widest, *others = sorted(front_ends, key=lambda front_end: -len(front_end.columns))
    features = widest.rows(recordings).features
    filled = set(widest.columns)
    for front_end in others:
        columns = front_end.columns
        if not filled.issuperset(columns):
            features[:, columns] = front_end.rows(recordings).features[:, columns]
            filled.update(columns)
    return features


def filling_a_window(given: Recordings, window: int, too_short: str) -> tuple[Recordings, tuple[str, ...]]:
    """Those that are long enough for an answer. Also the notes, with one that calls the others `too_short`.

    Windows run on through a change of label, as they do in firmware.
    """
    if window:
        given = given.joined()
    recordings = given.take(index for index, clip in enumerate(given.clips) if len(clip) >= window)
    notes = given.notes
    if short := len(given) - len(recordings):
        notes += (f"{short:,} of {len(given):,} recordings are {too_short}, and get no answer.",)
    return recordings, notes
