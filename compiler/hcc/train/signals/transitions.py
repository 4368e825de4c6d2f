"""What unbroken recordings add to training on windows: the windows across a change of label, and smoothing's votes."""

from collections.abc import Sequence

import numpy as np

from hcc.decisions.smoothing_fit import AnswerRuns
from hcc.fitting.splits import assign_folds, numbered
from hcc.ir.arrays import Ints
from hcc.ir.recordings import Recordings, Samples
from hcc.ir.signal_format import SignalFormat
from hcc.stages.stream.front_end import StreamFrontEnd
from hcc.train.lda import ClassMoments

_MOST_ANSWERS = 20_000
_SHRINKAGE = 0.06


def with_transitions(recordings: Recordings, signal: SignalFormat) -> list[Samples]:
    """For each span, the samples of those windows of its run whose middle lies in it.

    A span that is too short to have one gets the window that is centred on it.
    """
    clips = list(recordings.clips)
    lead = (signal.window - 1) // 2  # samples of a window before its middle
    interval = signal.update_interval
    for run in recordings.runs():
        spans = [recordings.spans[index] for index in run]
        origin = spans[0].start
        samples = recordings.unbroken[spans[0].recording][origin : spans[-1].end]
        if len(samples) < signal.window:
            continue
        for index, span in zip(run, spans, strict=True):
            start = max(span.start - origin - lead, 0)
            start += -start % interval
            end = min(span.end - origin - 1 - lead + signal.window, len(samples))
            if end - start < signal.window:
                start = (span.start + span.end) // 2 - origin - lead
                end = start + signal.window
            if start >= 0 and end <= len(samples):
                clips[index] = samples[start:end]
    return clips


def smoothing_votes(
    recordings: Recordings, labels: Sequence[str], front_end: StreamFrontEnd, seed: int
) -> tuple[tuple[str, int], ...]:
    """Chosen on a discriminant's answers along the recordings, each from a fit that left out its span or its group."""
    signal = front_end.format
    joined = _some(recordings.joined(), signal)
    counts = signal.answer_counts(joined.clips)
    index_of = {label: index for index, label in enumerate(labels)}
    runs = AnswerRuns(
        np.array([index_of[label] for label in joined.answer_labels(signal) or ()], dtype=np.int64), counts
    )
    if not runs.has_transitions:
        return ()
    units: Ints = np.searchsorted(runs.span_starts, np.arange(len(runs.truth)), side="right") - 1
    if len(set(joined.groups or ())) > 1:
        units = np.repeat(numbered(joined.groups or ()), counts)
    folds = assign_folds(runs.truth, numbered(units), seed)
    features = front_end.vectors(front_end.rows(joined))
    answers = runs.truth.copy()
    for fold in np.unique(folds):
        seen = folds != fold
        if seen.any():
            moments = ClassMoments.of(features[seen], runs.truth[seen], np.ones(seen.sum()), len(labels))
            hyperplanes = moments.hyperplanes(_SHRINKAGE)
            answers[~seen] = (features[~seen] @ hyperplanes[:, :-1].T + hyperplanes[:, -1]).argmax(axis=1)
    return tuple(zip(labels, runs.best_votes(answers, len(labels)).tolist(), strict=True))


def _some(recordings: Recordings, signal: SignalFormat) -> Recordings:
    """Evenly spread, and only the start of a very long one."""
    stride = 1 + int(signal.answer_counts(recordings.clips).sum()) // _MOST_ANSWERS
    long_enough = [index for index, span in enumerate(recordings.spans) if len(span) >= signal.window]
    kept = recordings.take(long_enough[::stride])
    return kept.with_clips([clip[: signal.window + _MOST_ANSWERS * signal.hop] for clip in kept.clips])
