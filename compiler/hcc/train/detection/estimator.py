"""Find events in unbroken streams: the whole pipeline, from raw samples, as an estimator."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from hcc.data.recordings.takes import Take, takes_of, with_spans
from hcc.data.rows import read_rows
from hcc.data.schema import Schema
from hcc.decisions.detection import Detection, held_out_curve
from hcc.decisions.false_alarms import DEFAULT_FALSE_ALARMS
from hcc.errors import InputError
from hcc.ir.candidates import Candidates, data_hash
from hcc.ir.detection import DetectorFormat, detector_format
from hcc.ir.labels import label_text, label_texts
from hcc.ir.listening import Answer, EventScore, Stream, tally
from hcc.ir.peaks import TOP_SCORE
from hcc.ir.recordings import NO_EVENT, Recordings, RecordingSchema
from hcc.passes.thresholds import with_thresholds
from hcc.train.detection.checks import check_corpus, check_split
from hcc.train.detection.corpus import Corpus
from hcc.train.detection.design import Design
from hcc.train.detection.fit import NO_STORED_FEATURES, fit_detector
from hcc.train.jobs import Runner
from hcc.train.shell import Estimator
from hcc.train.signals.inputs import as_arrays
from hcc.train.signals.scaling import full_scale_of_arrays, sample_type_of

_HASHED_SAMPLES = 4_096  # of each recording


class EventDetector(Estimator):
    """Streaming networks of several sizes, each of which answers once an event. One fit serves all budgets.

    Parameters
    ----------
    rate : float
        In Hz.
    background_label : label or list of labels, optional
        Those that mean that there is no event.
    time_limit : float, optional
        Seconds for the whole of training. Results then depend on the machine's speed.
    class_weight : dict, optional
        How often each class is drawn in training, beside its share of the events; or "balanced".
    random_state : int, default 0
        The same data and seed give the same model.
    verbose : bool
        Show progress on standard error.
    """

    n_jobs = None  # a step of training is too small to share

    def __init__(
        self,
        rate: float | None = None,
        *,
        background_label: Any = None,
        time_limit: float | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: int | np.random.RandomState | None = 0,
        verbose: bool = False,
    ) -> None:
        self.rate = rate
        self.background_label = background_label
        self.time_limit = time_limit
        self.class_weight = class_weight
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        recordings: Iterable[ArrayLike],
        y: Iterable[Any],
        groups: Iterable[Any] | None = None,
        *,
        background: Iterable[ArrayLike] | None = None,
        validation: tuple[Iterable[ArrayLike], Iterable[Any]] | None = None,
        channel_names: Sequence[str] | None = None,
    ) -> Self:
        """Each recording is an array of samples × channels. Its entry of `y` is a label, if it is a clip of one event,
        or else a list of `(start, end, label)` in samples, outside of which all is background.

        `background` holds recordings with no event. A group, such as a person, stays on one side of the split.
        `validation=(recordings, y)` are held-out events of your own.
        """
        if not (isinstance(self.rate, Real) and 0 < float(self.rate) < np.inf):
            raise InputError(f"A detector counts false alarms an hour, so it needs the rate in Hz, not {self.rate!r}.")
        arrays = as_arrays(recordings)
        n_channels = arrays[0].shape[1]
        if channel_names is not None and len(channel_names) != n_channels:
            raise InputError(f"There are {n_channels} channels, but {len(channel_names)} names. Give one for each.")
        names = None if channel_names is None else tuple(map(str, channel_names))
        given = self.background_label
        listed = [] if given is None else given if isinstance(given, list | tuple) else [given]
        schema = RecordingSchema(
            n_channels, names, float(self.rate), background_labels=(*label_texts(listed), NO_EVENT)
        )
        group_names = None if groups is None else label_texts(list(groups))
        if group_names is not None and len(group_names) != len(arrays):
            raise InputError(
                f"There are {len(arrays):,} recordings, but {len(group_names):,} groups. Give one for each."
            )
        entries = list(y)
        takes = _takes(schema, arrays, entries, group_names)
        if background is not None:
            quiet = as_arrays(background, n_channels)
            takes += _takes(schema, quiet, [[]] * len(quiet), None, "Background")
        held = None
        if validation is not None:
            held = _takes(schema, as_arrays(validation[0], n_channels), list(validation[1]), None, "Validation")
        self._fit(takes, held, schema, full_scale_of_arrays(arrays), self._runner())
        originals = {label_text(label): label for entry in entries for label in _labels_in(entry)}
        self.classes_ = np.array([originals[label] for label in self.candidates_.labels])
        return self

    def predict(self, recordings: Any, threshold: int | None = None) -> list[list[Answer]]:
        """For each recording, the events that the best candidate finds in float: each has `at`, `label` and `score`.

        The default threshold is that for 10 false alarms an hour.
        """
        check_is_fitted(self)
        streams = read_rows(recordings, Schema.of(self.candidates_), ignore_labels=True).streams
        own = dict(zip(self.candidates_.labels, self.classes_.tolist(), strict=True))
        found = answers_of(self.candidates_, streams, threshold)
        return [[replace(answer, label=own[answer.label]) for answer in answers] for answers in found]

    def score(self, recordings: Any, y: Any) -> float:
        """The hit rate. Clips are laid into streams."""
        check_is_fitted(self)
        streams = read_rows((recordings, list(y)), Schema.of(self.candidates_)).streams
        return score_of(self.candidates_, streams).hit_rate or 0.0

    def _fit(
        self,
        takes: Sequence[Take],
        validation: Sequence[Take] | None,
        schema: RecordingSchema,
        full_scale: float | None,
        runner: Runner,
    ) -> None:
        corpus = Corpus.of([take for take in takes if len(take)])
        check_corpus(corpus, schema)
        labels = corpus.labels
        problem = self._problem_without_rows(labels, runner)
        training, held_out = corpus.split(problem.seed, validation)
        notes = check_split(training, held_out, labels)
        arrays = [take.stream.samples for take in corpus.takes]
        sample_type = sample_type_of(arrays, full_scale)
        signal = DetectorFormat(schema.n_channels, 1, 1, sample_type, schema.rate, True, corpus.longest_clip)
        with threadpool_limits(1):
            design = Design.of(training, labels, signal)
            weights = np.ones(len(labels)) if problem.class_weights is None else problem.class_weights
            if problem.balanced:
                weights = weights / np.bincount(design.classes)
            fitted = fit_detector(design, held_out, schema, weights, problem.seed, runner)
        candidates = Candidates(
            method="detect",
            labels=labels,
            members=fitted.members,
            scored_rows=len(held_out.events),
            calibration=NO_STORED_FEATURES,
            feature_names=schema.channel_names,
            label_column=schema.label_column,
            group_column=schema.group_column,
            weighted=self.class_weight is not None,
            data_hash=data_hash(*(samples[:_HASHED_SAMPLES] for samples in arrays), labels=labels),
            seed=problem.seed,
            time_limit=self.time_limit,
            notes=(*notes, *fitted.notes),
            recordings=fitted.calibration,
            detector=fitted.detector,
        )
        self._finish(_with_default_thresholds(candidates), np.array(labels), runner.deadline)


def answers_of(candidates: Candidates, streams: Sequence[Stream], threshold: int | None = None) -> list[list[Answer]]:
    """Of the best candidate, in float."""
    model = candidates.best.model
    detection = Detection.of(model, candidates)
    if threshold is not None:
        detection = replace(detection, threshold=threshold)
    return [detection.answers(model, candidates.labels, stream.samples) for stream in streams]


def score_of(candidates: Candidates, streams: Sequence[Stream]) -> EventScore:
    return tally(streams, answers_of(candidates, streams), detector_format(candidates.input_format).hertz)


def _with_default_thresholds(candidates: Candidates) -> Candidates:
    """Or those for the least rate that every candidate can keep to, so that none is lost to a later compile."""
    fewest = max(held_out_curve(candidates, member).rate_at(TOP_SCORE) for member in candidates.members)
    return with_thresholds(candidates, max(DEFAULT_FALSE_ALARMS, float(np.ceil(fewest))))


def _takes(
    schema: RecordingSchema,
    arrays: Sequence[Any],
    y: Sequence[Any],
    groups: Sequence[str] | None,
    name: str = "Recording",
) -> list[Take]:
    whole = Recordings.of_clips(schema, arrays, None, groups)
    named = tuple(replace(span, name=f"{name} {number}") for number, span in enumerate(whole.spans, 1))
    spanned = with_spans(replace(whole, spans=named), y)
    return takes_of(spanned, set(spanned.labels or ()) - set(schema.background_labels))


def _labels_in(entry: Any) -> list[Any]:
    return [span[2] for span in entry] if isinstance(entry, list | tuple) else [entry]
