"""The teacher: an ensemble or the user's own model, fitted once for each fold and once for the final rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from hcc.fitting.deadline import Deadline
from hcc.fitting.descent import step_cost
from hcc.fitting.student import softmax
from hcc.ir.arrays import Floats, Ints
from hcc.train.auto.blending import held_out_loss
from hcc.train.auto.experts import Expert, discriminant, logistic, noisy_network
from hcc.train.auto.local_kernels import local_kernels
from hcc.train.auto.rows import LabelledRows
from hcc.train.auto.tuning import Hyperparameters, held_out_rows
from hcc.train.auto.user_teacher import user_expert
from hcc.train.jobs import Task
from hcc.train.logarithms import inverse_pseudo_log
from hcc.train.problem import Problem
from hcc.train.spaces import FeatureSpace

_SHARE_BEFORE_KERNELS = 0.85
_DEEP_FROM_ROWS = 2_000
_DEEP_NETWORKS = (((168, 152), 0.85), ((152, 168), 1.15))  # hidden units, and noise against the chosen level
_MAX_COST = 7e6  # of one network, in the units of `step_cost`


class _NetworkSpec(NamedTuple):
    hidden: tuple[int, ...]
    steps: int
    noise: float


@dataclass(frozen=True, eq=False)
class Teacher:
    experts: tuple[Expert, ...]
    gains: tuple[float, ...]

    def probabilities(self, inputs: Floats) -> Floats:
        """Each class's probability, one column a sample."""
        logits = [gain * expert.outputs(inputs) for expert, gain in zip(self.experts, self.gains, strict=True) if gain]
        return softmax(np.sum(logits, axis=0))


@dataclass(frozen=True, eq=False, kw_only=True)
class _SpaceOfRawFeatures(FeatureSpace):
    log_floors: Floats
    bounds: Floats  # the training range: noise on a logarithm can change a sign, or add decades

    def features(self, inputs: Floats) -> Floats:
        raw = inverse_pseudo_log(super().features(inputs), self.log_floors)
        features: Floats = np.clip(raw, self.bounds[0], self.bounds[1]).astype(np.float32)
        return features


def own_teachers(
    problem: Problem, settings: Hyperparameters, trainings: Sequence[LabelledRows], deadline: Deadline
) -> list[Teacher]:
    """One for each set of training rows, of which the folds' come first."""
    count = len(trainings[0])
    width = trainings[0].width
    brief = int(np.clip(2 * count, 40, 500))
    # Where classes overlap, a network that stops early beats one that has time to overfit.
    networks = [_NetworkSpec((int(np.clip(count // 2, 16, 320)),), brief, settings.noise)]
    if count >= _DEEP_FROM_ROWS:
        networks += [_NetworkSpec(hidden, brief + count // 4, more * settings.noise) for hidden, more in _DEEP_NETWORKS]
    tasks: list[Task[Expert]] = []
    for hidden, wanted, noise in reversed(networks):
        cost = step_cost((width, *hidden, problem.n_classes))
        steps = int(min(wanted, _MAX_COST / cost))
        tasks += [Task(_network, (rows, hidden, noise, steps, problem.seed), steps * cost) for rows in trainings]
    if settings.C is not None:
        tasks += [Task(_logistic, (rows, settings.C), 30.0 * count) for rows in trainings]
    experts = problem.runner.until(deadline.part(_SHARE_BEFORE_KERNELS)).share_time("Fitting the teacher", tasks)
    if settings.gamma is not None:
        pairs = zip(trainings, experts, strict=False)  # with the first network of each
        tasks = [Task(local_kernels, (rows, network, settings.gamma, problem.seed)) for rows, network in pairs]
        experts += problem.runner.until(deadline).share_time("Fitting the teacher's kernels", tasks)
    experts += [discriminant(rows, settings.shrinkage) for rows in trainings]
    return _blended(problem, settings.space, [experts[start :: len(trainings)] for start in range(len(trainings))])


def users_teachers(problem: Problem, teacher: Any, space: FeatureSpace, trainings: Sequence[Ints]) -> list[Teacher]:
    """The user's teacher sees raw features, whatever logarithms the students take."""
    raw_problem = problem.portable
    raw_space = space
    raw = problem.raw_features
    if problem.log_floors is not None and raw is not None:
        raw_problem = replace(raw_problem, features=raw, log_floors=None)
        bounds = np.where(problem.log_floors > 0, [raw.min(axis=0), raw.max(axis=0)], [[-np.inf], [np.inf]])
        raw_space = _SpaceOfRawFeatures(**vars(space), log_floors=problem.log_floors, bounds=bounds)
    calls = [(teacher, raw_problem, train, raw_space) for train in trainings]
    experts = problem.runner.map("Fitting the teacher", user_expert, calls)
    return _blended(problem, space, [[expert] for expert in experts])


def _blended(problem: Problem, space: FeatureSpace, ensembles: Sequence[Sequence[Expert]]) -> list[Teacher]:
    held_out = held_out_rows(problem, space)
    scores = [
        np.hstack([expert.outputs(rows.inputs.T) for expert, rows in zip(same_kind, held_out, strict=False)])
        for same_kind in zip(*ensembles, strict=True)
    ]
    gains = tuple(held_out_loss(held_out).blend(scores))
    return [Teacher(tuple(ensemble), gains) for ensemble in ensembles]


def _network(
    rows: LabelledRows, hidden: tuple[int, ...], noise: float, steps: int, seed: int, deadline: Deadline
) -> Expert:
    return noisy_network(rows, hidden, noise, steps, deadline, seed)


def _logistic(rows: LabelledRows, C: float, _: Deadline) -> Expert:
    return logistic(rows, C)
