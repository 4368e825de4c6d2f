"""Train from recordings that were read from files."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from hcc import limits
from hcc.data.schema import Table
from hcc.errors import InputError
from hcc.fitting.splits import assign_folds, fifth_of_each_class, length_before_held_out_end, make_folds, numbered
from hcc.ir.arrays import Bools, Ints
from hcc.ir.candidates import Candidates
from hcc.ir.recordings import Recordings, Span
from hcc.stages.stream.front_end import stream_front_end
from hcc.train.jobs import Runner
from hcc.train.signals.estimator import SignalClassifier
from hcc.train.signals.inputs import as_arrays

_LEAST_WINDOWS = 4  # in what remains of a recording whose end is held out, which leaves room for validation
_STRETCHES = 5  # of equally many spans, at least
_WINDOWS_A_RECORDING = 20  # assumed, until training has chosen the window


@dataclass(frozen=True)
class RecordingSplit:
    training: Recordings
    _held_out: Recordings
    _ends: Recordings  # of the recordings that are the only ones of their class

    def test(self, window: int) -> Recordings | None:
        """An end starts one window after its training part stops. Until training is done, the window may be unknown."""
        later = (_from(span, window) for span in self._ends.spans if len(span) >= 2 * window)
        ends = _cut_to(self._ends, later)
        whole = self._held_out
        if not len(whole) + len(ends):
            return None
        notes = []
        if ends.labels:
            notes.append(
                f"{len(ends):,} classes, such as {ends.labels[0]!r}, have one recording each, so its end was held out "
                "for testing, after a gap of one window. Accuracy on a new recording will be lower: record each class "
                "again."
            )
        moved = (replace(span, recording=len(whole.unbroken) + span.recording) for span in ends.spans)
        joined = replace(whole, unbroken=whole.unbroken + ends.unbroken, spans=(*whole.spans, *moved))
        return replace(joined, notes=tuple(notes), warnings=())


def hold_out_recordings(recordings: Recordings, window: int | None, seed: int) -> RecordingSplit:
    """Set about a fifth aside for testing: whole groups if there are any, or else whole recordings or long stretches.

    `window` is 0 for events, and None if training will choose it.
    """
    classes = numbered(recordings.labels or ())
    usable = np.array([len(samples) >= (window or 0) for samples in recordings.clips])
    held = _groups_to_hold_out(recordings, classes, seed)
    if held is None:
        held = _stretches_to_hold_out(recordings, classes, seed)
    if held is None:
        held = np.zeros(len(classes), dtype=bool)
        held[usable] = fifth_of_each_class(classes[usable], seed)

    heads = list(recordings.spans)
    ends = []
    is_only = usable & (np.bincount(classes, usable)[classes] == 1) & ~held
    for index in np.flatnonzero(is_only).tolist():
        whole = heads[index]
        length = window or len(whole) // _WINDOWS_A_RECORDING
        kept = length_before_held_out_end(len(whole), length)
        if window != 0 and kept >= _LEAST_WINDOWS * length:
            heads[index] = replace(whole, end=whole.start + kept)
            ends.append(_from(whole, kept))
    return RecordingSplit(
        replace(recordings, spans=tuple(heads)).take(np.flatnonzero(~held).tolist()),
        recordings.take(np.flatnonzero(held).tolist()),
        _cut_to(recordings, ends),
    )


def _from(span: Span, offset: int) -> Span:
    return replace(span, start=span.start + offset, first_sample=span.first_sample + offset)


def _cut_to(recordings: Recordings, spans: Iterable[Span]) -> Recordings:
    """Each of these spans as a recording of its own."""
    chosen = replace(recordings, spans=tuple(spans))
    return chosen.with_clips(chosen.clips)


def fit_recordings(
    model: SignalClassifier, training: Recordings, validation: Recordings | None, runner: Runner
) -> None:
    """Fit, and record how the files were read."""
    given = None if validation is None else (validation.clips, np.array(validation.labels))
    schema = training.schema
    labels = np.array(training.labels)
    sources = training, validation
    model._fit(as_arrays(training.clips), labels, training.groups, given, runner, schema, schema.full_scale, sources)


def answers_by_class(recordings: Recordings, candidates: Candidates) -> Counter[str]:
    signal = stream_front_end(candidates.best.model).format
    return Counter((recordings.joined() if signal.window else recordings).answer_labels(signal))


def _answers(recordings: Recordings, candidates: Candidates) -> Ints:
    """How many the model gives on each clip."""
    return stream_front_end(candidates.best.model).format.answer_counts(recordings.clips)


def recordings_to_keep(test: Table, candidates: Candidates, seed: int) -> Table | None:
    """The whole test recordings that a model file has room for, with their rows."""
    recordings = test.recordings
    assert recordings
    answers = _answers(recordings, candidates)
    values = np.array([samples.size for samples in recordings.clips])
    numbers = np.array([span.recording for span in recordings.spans])
    turns = np.random.default_rng(seed).permutation(len(recordings.unbroken))
    order = np.argsort(turns[numbers], kind="stable")  # a recording's spans stay together, and so unbroken
    fits = (np.cumsum(answers[order]) <= limits.MAX_TEST_ROWS) & (np.cumsum(values[order]) <= limits.MAX_TEST_VALUES)
    kept = np.isin(np.arange(len(order)), order[fits])
    if not kept.any():
        return _start_of(test, candidates)
    notes = []
    if not kept.all():
        notes.append(
            f"The model keeps {kept.sum():,} of the {len(kept):,} test recordings. "
            "Compile with --test to check them all."
        )
    table = test.take(np.flatnonzero(np.repeat(kept, answers)))
    return replace(table, recordings=recordings.take(np.flatnonzero(kept).tolist()), notes=tuple(notes))


def _start_of(test: Table, candidates: Candidates) -> Table | None:
    """Of the first test recording, which is too long to keep."""
    assert test.recordings
    signal = stream_front_end(candidates.best.model).format
    first = test.recordings.spans[0]
    length = min(len(first), limits.MAX_TEST_VALUES // signal.n_channels, limits.MAX_TEST_ROWS * signal.hop)
    count = len(signal.answer_positions(length))
    if not (signal.window and count):
        return None
    start = _cut_to(test.recordings, [replace(first, end=first.start + length)])
    note = f"The model keeps only {length:,} samples of the test recordings. Compile with --test to check them all."
    return replace(test.take(np.arange(count)), recordings=start, notes=(note,))


def _groups_to_hold_out(recordings: Recordings, classes: Ints, seed: int) -> Bools | None:
    if len(set(recordings.groups or ())) < 2:
        return None
    try:
        folds = make_folds(classes, numbered(recordings.groups or ()), seed)
    except InputError:
        raise InputError(
            "No group can be held out for testing, because each is the only one to have some class. "
            "Record each class in several groups, give --test recordings, or train without the groups."
        ) from None
    return np.isin(np.arange(len(classes)), folds[0].held_out)


def _stretches_to_hold_out(recordings: Recordings, classes: Ints, seed: int) -> Bools | None:
    """Of recordings with several spans, so that the test has transitions. None unless both sides get every class."""
    numbers = np.array([span.recording for span in recordings.spans])
    if len(np.unique(numbers)) == len(numbers):
        return None
    length = math.ceil(len(numbers) / _STRETCHES)
    position = np.arange(len(numbers)) - np.searchsorted(numbers, numbers)
    folds = assign_folds(classes, np.cumsum(position % length == 0) - 1, seed)
    repeated = np.flatnonzero(np.bincount(classes) > 1)
    for fold in np.unique(folds):
        held: Bools = folds == fold
        if np.isin(repeated, classes[held]).all() and np.isin(classes, classes[~held]).all():
            return held
    return None
