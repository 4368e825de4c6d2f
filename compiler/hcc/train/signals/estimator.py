"""Classify recordings: the whole pipeline, from raw samples, as a scikit-learn estimator."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted, column_or_1d
from threadpoolctl import threadpool_limits

from hcc.errors import InputError
from hcc.fitting.splits import numbered
from hcc.ir.arrays import Floats, Ints
from hcc.ir.candidates import Candidate, Candidates, data_hash
from hcc.ir.labels import label_texts
from hcc.ir.recordings import Recordings, RecordingSchema
from hcc.ir.signal_format import SignalFormat
from hcc.reference.best import best_answers
from hcc.stages.stream.front_end import StreamFrontEnd, stream_front_end
from hcc.train.dead import without_dead
from hcc.train.estimator import HierarchicalClassifier
from hcc.train.jobs import Runner
from hcc.train.problem import Fitted, Problem
from hcc.train.shell import Estimator
from hcc.train.signals.candidates import (
    behind_network,
    follow,
    network_candidate,
    own_candidates,
    side_by_side,
    table_problem,
    winning_trees,
)
from hcc.train.signals.convolutions.fit import fit_networks, has_room
from hcc.train.signals.front_ends import fit_front_ends, probe_front_ends
from hcc.train.signals.inputs import LabelledRecordings, as_arrays, checked_span, recording_set
from hcc.train.signals.kept import with_convolutions
from hcc.train.signals.mounted import Mountings
from hcc.train.signals.one_class import fit_one_class_banks
from hcc.train.signals.onsets import onsets_worth_training_for, with_heard
from hcc.train.signals.proposal import Proposal
from hcc.train.signals.scaling import full_scale_of_arrays, sample_type_of
from hcc.train.signals.transitions import smoothing_votes
from hcc.train.signals.windows import WindowSet
from hcc.train.window_teacher import match_teacher, window_of

_AUTO_WINDOWS = [1 << power for power in range(3, 15)]
_AUTO_TRIES = 6
_LONGEST_AUTO_SECONDS = 8
_LONGEST_AUTO_AT_ANY_RATE = 64  # samples
_AUTO_TOLERANCE = 0.01  # a window twice as long must gain more than this

# Of the time that is left under a limit:
_SHARE_FOR_WINDOWS = 0.3
_SHARE_BESIDE_A_METHOD = 0.5  # for the front ends
_SHARE_ALONE = 0.9
_SHARE_BESIDE_CONVOLUTIONS = 0.4  # for all other candidates
_SHARE_FOR_CONVOLUTIONS = 0.8


class SignalClassifier(Estimator):
    """Front ends of several kinds and sizes, each with the classifiers that follow it. One fit serves all budgets.

    Parameters
    ----------
    window : int, "auto" or None
        The samples behind one answer. "auto" leaves that to validation. With None, each recording is one event.
    hop : int, optional
        The samples from one answer to the next; half a window by default.
    rate : float, optional
        In Hz. Sound needs it, unless it is near 8 kHz; features are then named by their frequencies.
    classifier : BHCDClassifier, ERHCClassifier or AutoClassifier, optional
        The method that follows the features. By default, linear discriminants and small networks do; an
        AutoClassifier adds its own families to those.
    teacher : fitted classifier of windows, optional
        Its answers on the windows, and on varied copies, train the candidates. It takes samples × channels or the
        reverse, flat or not.
    mounting : str or list of str, optional
        Other ways in which the three-axis sensors may be mounted, each as a mapping such as "-x,-y,z"; or "any".
    time_limit : float, optional
        Seconds for the whole of training; by default, the classifier's. Results then depend on the machine's speed.
    class_weight : "balanced" or dict, optional
        How much the answers of each class count, in fitting and in scoring. By default, the classifier's.
    random_state : int, default 0
        The same data and seed give the same model.
    n_jobs : int, optional
        Tasks that joblib runs at once; -1 is all cores. It never changes the result.
    verbose : bool
        Show progress on standard error.
    """

    def __init__(
        self,
        window: int | str | None = None,
        hop: int | None = None,
        *,
        rate: float | None = None,
        classifier: HierarchicalClassifier | None = None,
        teacher: Any = None,
        time_limit: float | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
        mounting: str | Sequence[str] | None = None,
    ) -> None:
        self.window = window
        self.hop = hop
        self.rate = rate
        self.classifier = classifier
        self.teacher = teacher
        self.time_limit = time_limit
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.mounting = mounting

    @property
    def window_(self) -> int:
        """0 for events."""
        return self._front_end.format.window

    @property
    def hop_(self) -> int:
        return self._front_end.format.hop

    def fit(
        self,
        recordings: Iterable[ArrayLike],
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        validation: tuple[Iterable[ArrayLike], ArrayLike] | None = None,
        channel_names: Sequence[str] | None = None,
    ) -> Self:
        """Fit every candidate, from one array of samples × channels, one label and one group for each recording.

        A group, such as a person, stays on one side of every split. `validation=(recordings, y)` scores the
        candidates in place of held-out recordings, and is never trained on.
        """
        arrays = as_arrays(recordings)
        names = None if channel_names is None else label_texts(channel_names)
        schema = RecordingSchema(arrays[0].shape[1], names)
        return self._fit(arrays, y, groups, validation, self._runner(), schema, full_scale_of_arrays(arrays))

    def predict(self, recordings: Iterable[ArrayLike]) -> NDArray[Any]:
        """One label for each recording: the commonest of its answers. With one class, None stands for unknown."""
        arrays = self._arrays(recordings)
        classes, owners = self._answers(arrays)
        unknown = len(self.classes_)
        votes = np.zeros((len(arrays), unknown + 1), dtype=np.int64)
        np.add.at(votes, (owners, np.where(classes < 0, unknown, classes)), 1)
        for short in np.flatnonzero(~votes.any(axis=1)):
            raise InputError(
                f"recording {short} has {len(arrays[short]):,} samples, and a window needs {self.window_:,}."
            )
        return self._labels_of(votes.argmax(axis=1))

    def predict_stream(self, recording: ArrayLike) -> NDArray[Any]:
        """The label of each answer along one recording: one a hop once the first window is full, or one an event."""
        return self._labels_of(self._answers(self._arrays([recording]))[0])

    def score(self, recordings: Iterable[ArrayLike], y: ArrayLike) -> float:
        """The accuracy of all the answers on all the recordings."""
        arrays = self._arrays(recordings)
        classes, owners = self._answers(arrays)
        if not len(classes):
            raise InputError(f"no recording is as long as the window of {self.window_:,} samples.")
        return float(np.mean(self._are_right(classes, _one_each(y, arrays, "labels")[owners])))

    def _setting(self, name: str) -> Any:
        own = super()._setting(name)
        return getattr(self.classifier, name, None) if own is None else own

    def _fit(
        self,
        arrays: Sequence[NDArray[Any]],
        y: ArrayLike,
        groups: ArrayLike | None,
        validation: tuple[Iterable[ArrayLike], ArrayLike] | None,
        runner: Runner,
        schema: RecordingSchema,
        full_scale: float | None,
        sources: tuple[Recordings | None, Recordings | None] = (None, None),
    ) -> Self:
        """`sources` have a span for each training and each validation recording, and so show which are unbroken."""
        if not isinstance(self.classifier, HierarchicalClassifier | None):
            raise InputError("the classifier must be a BHCDClassifier, an ERHCClassifier or an AutoClassifier.")
        n_channels = schema.n_channels
        names = schema.channel_names
        classes: Ints
        known, classes = np.unique(_one_each(y, arrays, "labels"), return_inverse=True)
        labels = label_texts(known)
        template = self._problem_without_rows(labels, runner)
        if names is not None and len(names) != n_channels:
            raise InputError(f"there are {len(names):,} channel names for {n_channels:,} channels.")
        people = None if groups is None else numbered(label_texts(_one_each(groups, arrays, "groups")))
        source = sources[0] or Recordings.of_clips(schema, arrays, [labels[index] for index in classes])
        training, dead_notes = _living(LabelledRecordings(arrays, classes, people, source), self.window)
        arrays = training.samples
        classes = training.classes
        held = None if validation is None else _with_known_labels(*validation, labels, schema, sources[1])
        if held is not None:
            held, _ = _living(held, self.window)
        mountings = Mountings.of(self.mounting, arrays, names)
        if mountings.matrices and self.teacher is not None:
            raise InputError("a teacher does not know the other mountings. Leave out --teacher or --mounting.")
        sample_type = sample_type_of([*arrays, *(held.samples if held else ())], full_scale)

        with threadpool_limits(limits=1):  # BLAS rounds differently with its number of threads
            signals = self._signals(training, sample_type)
            windows, notes = _best_windows(signals, training, held, template, mountings)
            signal = windows.originals.signal
            self.teacher_ = None
            if self.teacher is not None:
                self.teacher_, note = match_teacher(self.teacher, signal, arrays, classes, schema.full_scale, template)
                windows = replace(windows, teacher=self.teacher_)
                notes.append(note)
            recordings = _to_keep(training, signal, replace(schema, rate=signal.rate), labels)
            candidates = self._fit_candidates(windows, template, recordings, data_hash(*arrays, classes, labels=labels))
            if signal.window:
                candidates = _with_smoothing_votes(candidates, training, template.seed)
            elif len(labels) > 1 and runner.deadline.left:
                for_onsets = self._fit_for_onsets(candidates, training, held, template, mountings)
                candidates = replace(candidates, for_onsets=for_onsets)
        candidates = replace(candidates, notes=(*dead_notes, *notes, *candidates.notes))
        self._finish(candidates, known, runner.deadline)
        return self

    def _fit_candidates(self, windows: WindowSet, template: Problem, recordings: Recordings, digest: str) -> Candidates:
        if template.n_classes == 1:
            fitted, varied, features = fit_one_class_banks(windows, template.seed)
            problem = table_problem(template, varied, features, np.arange(len(features)))
            return _with_recordings(self._candidates(problem, fitted, digest), recordings)
        first = template
        if has_room(windows, template.runner):
            first = replace(template, runner=template.runner.part(_SHARE_BESIDE_CONVOLUTIONS))
        fitted, proposals, table = self._fit_on_features(windows, first)
        problem = table_problem(template, windows, table, np.arange(len(table)))
        candidates = _with_recordings(self._candidates(problem, fitted, digest), recordings)
        rival = max(proposals, key=lambda proposal: proposal.accuracy)
        members, notes = self._fit_convolutions(rival, template)
        if members:
            candidates = with_convolutions(candidates, members, rival.windows, problem)
        return replace(candidates, notes=(*candidates.notes, *notes))

    def _fit_for_onsets(
        self,
        candidates: Candidates,
        training: LabelledRecordings,
        validation: LabelledRecordings | None,
        template: Problem,
        mountings: Mountings,
    ) -> Candidates | None:
        """Candidates without convolutions, on what `listen` hears; if the others do not serve it."""
        assert training.source
        worthwhile = onsets_worth_training_for(candidates, training.source)
        if worthwhile is None:
            return None
        fit, kept = worthwhile
        heard = with_heard(training, fit, keeps_whole=True)
        held = with_heard(validation, fit, keeps_whole=False) if validation and validation.samples else None
        if any(each.scored is not None and not each.scored.any() for each in (heard, held) if each):
            return None
        windows, _ = _best_windows([fit.framing.signal], heard, held, template, mountings)
        fitted, _, table = self._fit_on_features(windows, template)
        problem = table_problem(template, windows, table, np.arange(len(table)))
        own = self._candidates(problem, fitted, candidates.data_hash or "")
        return replace(_with_recordings(own, kept), recordings=kept)

    def _fit_on_features(self, windows: WindowSet, template: Problem) -> tuple[Fitted, list[Proposal], Floats]:
        """Behind front ends that have no steps. Also those, and the table of the features that they use."""
        is_auto = self._method == "auto"
        runner = _on_threads(template.runner).part(_SHARE_ALONE if self.classifier is None else _SHARE_BESIDE_A_METHOD)
        proposals, table = side_by_side(fit_front_ends(windows, template.seed, runner, with_own_classifiers=is_auto))
        members = []
        if is_auto:
            members = own_candidates(proposals) + winning_trees(template, proposals)
        if self.classifier is None:
            return Fitted(tuple(members)), proposals, table
        fitted = follow(self.classifier._fit_candidates, template, proposals, count=1 if is_auto else 3)
        return replace(fitted, members=(*members, *fitted.members)), proposals, table

    def _fit_convolutions(self, rival: Proposal, template: Problem) -> tuple[list[Candidate], list[str]]:
        """Also notes for the user."""
        runner = template.runner.part(_SHARE_ALONE if self.classifier is None else _SHARE_FOR_CONVOLUTIONS)
        networks, notes = fit_networks(rival, template.seed, runner)
        is_auto = self._method == "auto"
        members = [network_candidate(network) for network in networks] if is_auto else []
        if self.classifier is not None:
            followed = networks[-1:] if is_auto else networks
            for network, deadline in zip(followed, template.runner.deadline.parts([1] * len(followed)), strict=True):
                problem = replace(template, runner=template.runner.until(deadline))
                members += behind_network(network, rival.windows, self.classifier._fit_candidates, problem)
        return members, notes

    def _signals(self, training: LabelledRecordings, sample_type: str) -> list[SignalFormat]:
        """The formats to choose among, the shortest window first."""
        if self.rate is not None and not (isinstance(self.rate, Real) and 0 < self.rate < np.inf):
            raise InputError(f"the rate must be a number of Hz above zero, not {self.rate!r}.")
        rate = None if self.rate is None else float(self.rate)
        events = SignalFormat(training.samples[0].shape[1], 0, 0, sample_type, rate)
        asked = self.window if self.teacher is None else window_of(self.teacher, self.window, events.n_channels)
        if asked is None:
            if self.hop is not None:
                raise InputError("a hop needs a window. Give one, or leave the hop out to treat recordings as events.")
            return [events]
        windows = _windows_to_try(training, rate) if asked == "auto" else [checked_span(asked, "window")]
        hop = None if self.hop is None else checked_span(self.hop, "hop")
        return [replace(events, window=window, hop=hop or max(window // 2, 1)) for window in windows]

    @property
    def _front_end(self) -> StreamFrontEnd:
        check_is_fitted(self)
        return stream_front_end(self.candidates_.best.model)

    def _arrays(self, recordings: Iterable[ArrayLike]) -> list[NDArray[Any]]:
        return as_arrays(recordings, self._front_end.format.n_channels, finite=False)

    def _answers(self, arrays: Sequence[NDArray[Any]]) -> tuple[Ints, Ints]:
        """The class of each answer, and its recording."""
        front_end = self._front_end
        rows = front_end.rows_of_clips(arrays)
        owners = np.repeat(np.arange(len(arrays)), front_end.format.answer_counts(arrays))
        if not len(owners):
            return np.zeros(0, dtype=np.int64), owners
        for warning in front_end.input_warnings(rows, self.candidates_.feature_names):
            warnings.warn(warning, stacklevel=3)
        return best_answers(self.candidates_, rows), owners


def _to_keep(
    training: LabelledRecordings, signal: SignalFormat, schema: RecordingSchema, labels: Sequence[str]
) -> Recordings:
    """Clips of one class each, unless a class fills no window without its neighbours."""
    is_long = np.array([len(samples) >= signal.window for samples in training.samples])
    if len(np.unique(training.classes[is_long])) < len(labels):
        training = training.long_enough(signal)
    return Recordings.of_clips(schema, training.samples, [labels[index] for index in training.classes])


def _with_recordings(candidates: Candidates, recordings: Recordings) -> Candidates:
    sample = candidates.validation
    assert sample is not None
    return replace(
        candidates,
        feature_names=recordings.schema.channel_names,
        validation=replace(sample, features=np.rint(sample.features)),
        recordings=recordings.excerpt(stream_front_end(candidates.members[0].model).format),
    )


def _with_smoothing_votes(candidates: Candidates, training: LabelledRecordings, seed: int) -> Candidates:
    source = training.source
    assert source
    if len(source.runs()) == len(source):
        return candidates
    plain = (member for member in candidates.members if not member.model.input.needs_recordings)
    front_end = stream_front_end(max(plain, key=lambda member: member.accuracy).model)
    return replace(candidates, smoothing_votes=smoothing_votes(source, candidates.labels, front_end, seed))


def _one_each(values: ArrayLike, recordings: Sequence[Any], what: str) -> NDArray[Any]:
    column: NDArray[Any] = column_or_1d(values)
    if len(column) != len(recordings):
        raise InputError(f"there are {len(column):,} {what} for {len(recordings):,} recordings. Give one for each.")
    return column


def _with_known_labels(
    recordings: Iterable[ArrayLike],
    y: ArrayLike,
    labels: tuple[str, ...],
    schema: RecordingSchema,
    source: Recordings | None,
) -> LabelledRecordings:
    arrays = as_arrays(recordings, schema.n_channels)
    texts = label_texts(_one_each(y, arrays, "validation labels"))
    kept = [index for index, text in enumerate(texts) if text in labels]
    classes = np.array([labels.index(texts[i]) for i in kept], dtype=np.int64)
    source = source or Recordings.of_clips(schema, arrays, texts)
    return LabelledRecordings([arrays[i] for i in kept], classes, source=source.take(kept))


def _living(recordings: LabelledRecordings, window: int | str | None) -> tuple[LabelledRecordings, list[str]]:
    """Without the samples of a dead sensor; and notes for the user."""
    samples, kept, notes = without_dead(recordings.samples, recordings.classes, window)
    return recordings.take(kept, samples), notes


def _on_threads(runner: Runner) -> Runner:
    """The front ends' tasks share all the recordings, and spend their time in numpy."""
    return replace(runner, shares_memory=True)


def _windows_to_try(training: LabelledRecordings, rate: float | None) -> list[int]:
    """The longest powers of two that a typical recording of every class holds."""
    lengths = np.array([len(samples) for samples in training.samples])
    typical = min(np.median(lengths[training.classes == index]) for index in np.unique(training.classes))
    longest = typical
    if rate is not None:
        longest = min(typical, max(_LONGEST_AUTO_SECONDS * rate, _LONGEST_AUTO_AT_ANY_RATE))
    fitting = [window for window in _AUTO_WINDOWS if window <= longest]
    return fitting[-_AUTO_TRIES:] or [max(int(typical), 1)]


def _best_windows(
    signals: list[SignalFormat],
    training: LabelledRecordings,
    validation: LabelledRecordings | None,
    template: Problem,
    mountings: Mountings,
) -> tuple[WindowSet, list[str]]:
    """Of several lengths of window, the most accurate, less a penalty for each doubling."""

    def cut(signal: SignalFormat) -> tuple[WindowSet, list[str]]:
        recordings, notes = recording_set(signal, training, validation, template.labels, template.seed)
        recordings = mountings.applied(recordings, template.seed)
        weights: Floats = np.ones(template.n_classes) if template.class_weights is None else template.class_weights
        if template.balanced:
            owners = recordings.owners
            weights = 1 / np.bincount(recordings.classes[owners], recordings.answers_per_window[owners])
        return WindowSet(recordings, weights), notes

    def score(position: int) -> float:
        return probe_front_ends(cut(signals[position])[0], template.seed) - _AUTO_TOLERANCE * position

    signal = signals[0]
    chosen = []
    if len(signals) > 1 and template.n_classes == 1:
        signal = signals[len(signals) // 2]
        chosen.append(f"With one class, validation cannot choose a window. It has {signal.window:,} samples.")
    elif len(signals) > 1:
        # From the middle outwards, since time may run out.
        positions = sorted(range(len(signals)), key=lambda position: abs(position - len(signals) // 2))
        runner = _on_threads(template.runner).part(_SHARE_FOR_WINDOWS)
        scores = runner.map_in_time("Trying windows", score, [(position,) for position in positions])
        tried = {position: own for position, own in zip(positions, scores, strict=True) if own is not None}
        signal = signals[max(sorted(tried), key=lambda position: tried[position])]
        chosen.append(f"Validation chose a window of {signal.window:,} samples, with a hop of {signal.hop:,}.")
        if len(tried) < len(signals):
            chosen.append(f"The time limit left room to try {len(tried)} of {len(signals)} windows.")
    windows, notes = cut(signal)
    if signal.update_interval > signal.hop:
        notes.append(
            f"With so short a hop, the class is computed every {signal.update_interval:,} samples and repeated in "
            "between. That keeps the state small."
        )
    return windows, chosen + notes
