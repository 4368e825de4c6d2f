"""What every hcc estimator does, for tables and recordings alike: check settings, keep time, keep rows, and pickle."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state

from hcc import limits
from hcc.errors import InputError
from hcc.fitting.deadline import Deadline
from hcc.ir.arrays import Bools, Floats, Ints
from hcc.ir.candidates import Candidates
from hcc.ir.labels import label_text
from hcc.progress import silent
from hcc.saved.estimators import reduce
from hcc.train.few_examples import with_cautious_accuracies
from hcc.train.jobs import Runner
from hcc.train.one_class import with_unknown
from hcc.train.own_choice import with_own_choice
from hcc.train.problem import Fitted, Problem
from hcc.train.samples import calibration_groups, calibration_rows, validation_sample

_OVERRUN_RATIO = 1.25  # training that passes its limit by less than this and one second gets no note


class Estimator(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass stores its parameters, the five below among them."""

    time_limit: float | None
    class_weight: str | Mapping[Any, float] | None
    random_state: int | np.random.RandomState | None
    n_jobs: int | None
    verbose: bool

    candidates_: Candidates
    classes_: NDArray[Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce(self)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "candidates_")

    def _setting(self, name: str) -> Any:
        """None for a parameter that this estimator does not have."""
        return getattr(self, name, None)

    @property
    def _method(self) -> str:
        return self._setting("method") or "auto"

    def _runner(self) -> Runner:
        """Its time starts now."""
        progress = _print_progress if self.verbose else silent
        return Runner(self.n_jobs, progress, deadline_of(self._setting("time_limit")))

    def _problem_without_rows(self, labels: tuple[str, ...], runner: Runner) -> Problem:
        """Checks the classes and the settings."""
        if len(labels) == 1 and self._setting("teacher") is not None:
            raise InputError(f"the data has one class, {labels[0]!r}, and a teacher needs several. Check the labels.")
        limits.require_at_most(len(labels), limits.MAX_CLASSES, "classes", "Check the labels, or merge classes.")
        lam = self._setting("lam")
        if lam is not None and not (isinstance(lam, Real) and 0 <= float(lam) < np.inf):
            raise InputError(f"lam must be None or a finite number of zero or more, not {lam!r}.")
        weighting = self._setting("class_weight")
        no_rows = np.zeros(0, dtype=np.int64)
        return Problem(
            features=np.zeros((0, 0), dtype=np.float32),
            classes=no_rows,
            labels=labels,
            groups=None,
            folds=(),
            final_rows=no_rows,
            balanced=weighting == "balanced",
            seed=_seed_of(self.random_state),
            runner=runner,
            class_weights=_class_weights(weighting, labels),
        )

    def _candidates(self, problem: Problem, fitted: Fitted, data_hash: str) -> Candidates:
        lam = self._setting("lam")
        time_limit = self._setting("time_limit")
        candidates = Candidates(
            method=self._method,
            labels=problem.labels,
            members=fitted.members,
            scored_rows=len(problem.scored_rows),
            calibration=calibration_rows(problem),
            calibration_groups=calibration_groups(problem),
            taxonomy=fitted.taxonomy,
            feature_names=problem.feature_names,
            lam=None if lam is None else float(lam),
            balanced=problem.balanced,
            weighted=self._setting("class_weight") is not None,
            data_hash=data_hash,
            seed=problem.seed,
            time_limit=None if time_limit is None else float(time_limit),
            notes=fitted.notes,
            widest_bank=fitted.widest_bank,
        )
        return replace(candidates, validation=validation_sample(problem, candidates.best))

    def _finish(self, candidates: Candidates, classes: NDArray[Any], deadline: Deadline) -> None:
        if candidates.has_one_class:
            candidates = with_unknown(candidates)
        else:
            candidates = with_own_choice(with_cautious_accuracies(candidates))
        if deadline.elapsed > _OVERRUN_RATIO * deadline.seconds + 1:
            overrun = (
                f"Training took {deadline.elapsed:,.0f} s, past the time limit of {deadline.seconds:g} s: some steps "
                "cannot stop half way, and take that long on this data. Train on less of it to be quicker."
            )
            candidates = replace(candidates, notes=(*candidates.notes, overrun))
        self.candidates_ = candidates
        self.classes_ = classes

    def _labels_of(self, answers: Ints) -> NDArray[Any]:
        """With one class they are objects, and an unknown answer is None."""
        if not self.candidates_.has_one_class:
            return self.classes_[answers]
        return np.array([self.classes_.item(), None], dtype=object)[np.where(answers == 0, 0, 1)]

    def _are_right(self, answers: Ints, y: NDArray[Any]) -> Bools:
        """Beside one class, any other label is rightly unknown."""
        if self.candidates_.has_one_class:
            return np.asarray((answers == 0) == (y == self.classes_[0]))
        return np.asarray(self.classes_[answers] == y)


def deadline_of(time_limit: Any) -> Deadline:
    if time_limit is None:
        return Deadline()
    if not (isinstance(time_limit, Real) and float(time_limit) > 0):
        raise InputError(f"the time limit must be a number of seconds above zero, not {time_limit!r}.")
    return Deadline(float(time_limit))


def _seed_of(random_state: int | np.random.RandomState | None) -> int:
    if isinstance(random_state, Integral):
        return int(random_state) % 2**32
    return int(check_random_state(random_state).randint(2**31))


def _class_weights(given: str | Mapping[Any, float] | None, labels: tuple[str, ...]) -> Floats | None:
    if given is None or given == "balanced":
        return None
    if not isinstance(given, Mapping) or not all(0 < weight < np.inf for weight in given.values()):
        raise InputError(f"class_weight must be None, 'balanced' or a dict of positive weights, not {given!r}.")
    by_label = {label_text(label): weight for label, weight in given.items()}
    if unknown := sorted(by_label.keys() - set(labels)):
        raise InputError(f"class_weight names {unknown[0]!r}, which no training row has. Remove it.")
    return np.array([by_label.get(label, 1.0) for label in labels], dtype=np.float64)


def _print_progress(stage: str, done: float, total: float) -> None:
    print(f"\r{stage}: {done / max(total, 1):.0%}", end="\n" if done >= total else "", file=sys.stderr, flush=True)
