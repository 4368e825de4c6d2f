"""Choose the scaling, the noise and the experts' regularisation on held-out rows, with small and quick fits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import euclidean_distances

from hcc.ir.arrays import Floats
from hcc.train.auto.blending import judge_of
from hcc.train.auto.clock import Clock
from hcc.train.auto.experts import Expert, affords_logistic, discriminant, kernel_ridge, logistic, noisy_network
from hcc.train.auto.rows import Rows, rows_of
from hcc.train.auto.space import Space, spaces
from hcc.train.auto.tasks import Task, run_tasks
from hcc.train.folds import thin
from hcc.train.problem import Problem

MOST_TRAINING_ROWS = 200_000
_MOST_CELLS = 8_000_000
_KERNEL_ROWS, _JUDGED_ROWS = 1_500, 4_000
_SHARPNESSES = (0.3, 1.0, 3.0, 9.0)
_SHRINKAGES = (0.001, 0.03, 0.2, 1.0)
_SLACKS = (0.01, 0.03, 0.1, 0.3, 1.0, 10.0)
_SHARED_SCALE_FAVOUR = 1.1  # one scale makes a smaller input stage, so it wins a near tie
_NOISE_A_GAP = 0.1  # the first guess, as a share of the distance from a row to the nearest of another class
_NOISE_RATIO, _NOISE_ROUNDS = 1.7, 4
_MORE_NOISE_FAVOUR = 1.05

Split = tuple[Rows, Rows]


@dataclass(frozen=True)
class Settings:
    space: Space
    sharpness: float
    shrinkage: float
    slack: float | None  # None leaves the logistic regression out
    noise: float


def tune(problem: Problem, clock: Clock) -> Settings:
    sample = thin(problem.final_rows, problem.classes, _MOST_CELLS // problem.features.shape[1], problem.seed)
    trials = []
    for position, space in enumerate(spaces(problem.features[sample], problem.seed)):
        small = splits_of(problem, space, _KERNEL_ROWS)[:3]
        favour = _SHARED_SCALE_FAVOUR if position else 1.0
        trials += [(favour * _loss(small, kernel_ridge, value), value, space) for value in _SHARPNESSES]
    _, sharpness, space = min(trials, key=lambda trial: trial[0])
    splits = splits_of(problem, space, MOST_TRAINING_ROWS)
    shrinkage = min(_SHRINKAGES, key=lambda value: _loss(splits, discriminant, value))
    slack = _best_slack(splits[:2], clock.part(0.4))
    return Settings(space, sharpness, shrinkage, slack, _best_noise(problem, splits[:2], clock))


def splits_of(problem: Problem, space: Space, most: int) -> list[Split]:
    """Each fold's training rows and held-out rows."""
    judged = min(_JUDGED_ROWS, _MOST_CELLS // problem.n_classes)
    return [
        (rows_of(problem, fold.train, space, most), rows_of(problem, fold.held_out, space, judged))
        for fold in problem.folds
    ]


def _loss(splits: Sequence[Split], fit: Callable[..., Expert], *settings: Any) -> float:
    scores = np.hstack([fit(train, *settings).outputs(held_out.inputs.T) for train, held_out in splits])
    return judge_of([held_out for _, held_out in splits]).calibrate(scores)[1]


def _best_slack(splits: Sequence[Split], clock: Clock) -> float | None:
    """Loosen the logistic regression for as long as that helps."""
    best, least = None, np.inf
    for slack in _SLACKS if affords_logistic(splits[0][0]) else ():
        if not clock.left or (loss := _loss(splits, logistic, slack)) >= least:
            break
        best, least = slack, loss
    return best


def _best_noise(problem: Problem, splits: Sequence[Split], clock: Clock) -> float:
    """Walk from the first guess, by a fixed ratio, for as long as the best level tried is the lowest or the highest."""
    guess = _NOISE_A_GAP * _typical_gap(splits[0][0])
    losses: dict[int, float] = {}
    untried = [-1, 0, 1]
    for round_number in range(_NOISE_ROUNDS):
        tasks = [Task(_noise_loss, (splits, guess * _NOISE_RATIO**power, problem.seed)) for power in untried]
        stage = "Choosing the noise" + (f", round {round_number + 1}" if round_number else "")
        losses.update(zip(untried, run_tasks(problem, stage, tasks, clock.part(0.6)), strict=True))
        # Longer fits and drifting data both want more noise than these do; and a few rows say little.
        best = min(losses, key=lambda power: losses[power] * _MORE_NOISE_FAVOUR**-power + abs(power))
        untried = [power for power in (best - 1, best + 1) if power not in losses]
        if not untried or not clock.left:
            break
    return guess * _NOISE_RATIO**best


def _noise_loss(splits: Sequence[Split], noise: float, seed: int, clock: Clock) -> float:
    count = len(splits[0][0])
    hidden, steps = (int(np.clip(count // 4, 16, 128)),), int(np.clip(count, 30, 400) + min(count // 12, 1_200))
    clocks = clock.parts([1.0] * len(splits))
    return _loss(splits, lambda train: noisy_network(train, hidden, noise, steps, next(clocks), seed))


def _typical_gap(rows: Rows) -> float:
    probes, others = rows.at_most(300), rows.at_most(10_000)
    distances: Floats = euclidean_distances(probes.inputs[:1_000], others.inputs)
    distances[probes.classes[:1_000, None] == others.classes] = np.inf
    return max(float(np.median(distances.min(axis=1))), 0.1)
