"""The `auto` method as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hcc.train.auto.distillation import distil
from hcc.train.auto.published import fit_published, taxonomy_alone
from hcc.train.auto.routed import distillation_is_slow, fit_routed
from hcc.train.auto.user_teacher import MatchedTeacher, is_fitted
from hcc.train.estimator import HierarchicalClassifier
from hcc.train.problem import Fitted, Problem

_SHARE_BESIDE_ERHC = 0.65  # of a time limit
_SHARE_OF_ROUTED = 0.5
_NOT_DISTILLED = "With this many classes, auto fits routed linear models, and distils no network."
_SEEN_BY_TEACHER = (
    "The teacher may have been fitted on the rows that score the candidates, which would inflate their validation "
    "accuracies. Judge by test rows that it never saw."
)


class AutoClassifier(HierarchicalClassifier):
    """Small networks, trees and linear models of many sizes, all distilled from one large teacher.

    Fitting keeps every size, so one fitted model serves all budgets. `predict` answers with the most accurate that
    has no much cheaper equal.

    Parameters
    ----------
    teacher : scikit-learn classifier, optional
        The model to distil, on raw features. A fitted one is used as it is; an unfitted one is cloned and fitted
        here, apart from the validation rows. By default hcc fits a teacher of its own.
    time_limit : float, optional
        Seconds. Every step shortens to fit, so results then depend on the machine's speed.
    taxonomy : (parent, child) pairs, optional
        Adds the ER-HC models, which follow it.
    class_weight, random_state, n_jobs, verbose
        As for `BHCDClassifier`.
    """

    _cells_a_second = 600_000  # its steps shorten by themselves

    def __init__(
        self,
        teacher: Any = None,
        *,
        time_limit: float | None = None,
        taxonomy: Any = None,
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.teacher = teacher
        self.time_limit = time_limit
        self.taxonomy = taxonomy
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit_candidates(self, problem: Problem) -> Fitted:
        deadline = problem.runner.deadline
        notes: tuple[str, ...] = ()
        self.teacher_ = None
        if self.teacher is not None and is_fitted(self.teacher):
            self.teacher_ = MatchedTeacher.of(self.teacher, problem)
            notes += (_SEEN_BY_TEACHER,)
        taxonomy = taxonomy_alone(problem, self.taxonomy).taxonomy
        members = fit_routed(problem, taxonomy, deadline.part(_SHARE_OF_ROUTED))
        if self.teacher is None and distillation_is_slow(problem):
            notes += (_NOT_DISTILLED,)
        else:
            teacher = self.teacher_ or self.teacher
            members += distil(problem, teacher, taxonomy, deadline.part(_SHARE_BESIDE_ERHC if taxonomy else 1))
        published = fit_published(problem, self.taxonomy)
        return Fitted((*members, *published.members), published.taxonomy, notes + published.notes)
