"""`hcc train` on recordings: split them, and fit."""

from dataclasses import dataclass, replace
from typing import Any

from hcc.cli.console import note, progress_bars, warn
from hcc.cli.train_data import report
from hcc.data.parts import Parts
from hcc.data.recordings.read import HOW_TO_LABEL
from hcc.data.recordings.spans import span_samples
from hcc.data.rows import read_rows
from hcc.data.schema import Schema, Table
from hcc.errors import InputError
from hcc.ir.recordings import Recordings
from hcc.train.jobs import Runner
from hcc.train.recordings import RecordingSplit, fit_recordings, hold_out_recordings
from hcc.train.signals.estimator import SignalClassifier


@dataclass(frozen=True)
class RecordingSplits:
    training: Recordings
    validation: Recordings | None
    test: Recordings | RecordingSplit
    window: int | str | None
    hop: int | None

    @property
    def is_held_out(self) -> bool:
        return isinstance(self.test, RecordingSplit)


def split_recordings(parts: Parts[Recordings], window: str | None, hop: str | None, seed: int) -> RecordingSplits:
    """With test recordings held out, unless the user gave some. `window` is None for events."""
    for part in parts:
        report(part)
    training = parts.training
    validation = parts.validation
    if not training.labels:
        raise InputError(f"The recordings have no labels. {HOW_TO_LABEL}")
    if len(set(training.labels)) == 1:
        note(f"All the recordings have one label. If they should have several: {HOW_TO_LABEL}")
    rate = training.schema.rate
    if window is not None:
        window = window.strip().lower()
    length = window if window in (None, "auto") else span_samples(str(window), rate, "--window")
    step = None if hop is None else span_samples(hop, rate, "--hop")
    if parts.test:
        return RecordingSplits(training, validation, replace(parts.test, notes=(), warnings=()), length, step)
    known_window = None if isinstance(length, str) else length or 0
    split = hold_out_recordings(training, known_window, seed)
    return RecordingSplits(split.training, validation, split, length, step)


def fit_splits(
    splits: RecordingSplits, settings: dict[str, Any], runner: Runner
) -> tuple[SignalClassifier, Table | None]:
    """The model, and its test rows: one for each answer."""
    model = SignalClassifier(splits.window, splits.hop, rate=splits.training.schema.rate, **settings)
    with progress_bars() as progress:
        fit_recordings(model, splits.training, splits.validation, replace(runner, progress=progress))
    test = splits.test.test(model.window_) if isinstance(splits.test, RecordingSplit) else splits.test
    if test is None or max(map(len, test.joined().clips)) < model.window_:
        warn("no test recording is as long as the window, so the accuracy is only an estimate.")
        return model, None
    table = read_rows(test, Schema.of(model.candidates_))
    report(table)
    return model, table
