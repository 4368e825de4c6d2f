"""`hcc train` on recordings: split them, and fit."""

from dataclasses import dataclass, replace
from typing import Any

from hcc.cli.console import note, progress_bars, warn
from hcc.cli.train_data import report
from hcc.cli.train_job import TrainJob
from hcc.data.dataset import read_recording_data
from hcc.data.parts import Parts
from hcc.data.recordings.read import HOW_TO_LABEL
from hcc.data.recordings.spans import span_samples
from hcc.data.rows import read_rows
from hcc.data.schema import Schema, Table
from hcc.errors import InputError
from hcc.ir.recordings import Recordings
from hcc.train.estimator import HierarchicalClassifier
from hcc.train.jobs import Runner
from hcc.train.recordings import (
    RecordingSplit,
    answers_by_class,
    fit_recordings,
    hold_out_recordings,
    recordings_to_keep,
)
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


def train_on_recordings(job: TrainJob, classifier: HierarchicalClassifier | None, mounting: list[str] | None) -> None:
    with progress_bars() as progress:
        recordings = read_recording_data(job.data, job.options, progress)
    splits = split_recordings(recordings, job.options.window, job.options.hop, job.seed)
    training = splits.training
    job.check_labels(training.labels or ())
    job.name_suspects(recordings)
    own = {"classifier": classifier, "teacher": job.teacher, "mounting": mounting}
    model, test = fit_splits(splits, job.settings | own, job.runner)
    kept = recordings_to_keep(test, model.candidates_, job.seed) if test and job.keeps_rows else None
    size = f"{len(training):,} recordings, {training.n_samples:,} samples"
    job.finish(model, test, kept, answers_by_class(training, model.candidates_), size, splits.is_held_out)


def split_recordings(
    parts: Parts[Recordings], window: str | int | None, hop: str | int | None, seed: int
) -> RecordingSplits:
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
        window = str(window).strip().lower()
    length = window if window in (None, "auto") else span_samples(str(window), rate, "--window")
    step = None if hop is None else span_samples(str(hop), rate, "--hop")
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
