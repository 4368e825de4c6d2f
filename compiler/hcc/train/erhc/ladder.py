"""Decide which committees stay, and at what price each goes.

λ is that price: a committee stays while it gains more than λ points of accuracy for each KB that it takes.
"""

from dataclasses import dataclass

import numpy as np

from hcc.ir.arrays import Bools
from hcc.train.erhc.crossfit import Trial
from hcc.train.problem import Problem

_EXIT_MARGINS = (0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, None)
_EVIDENCE = 1.0  # standard errors by which a committee must win
_UNSEEN_LOSS = 0.15  # standard errors of the accuracy that leaving early may cost
_COMMITTEE_BYTES = 16  # beside its mix
_HIGHEST_PRICE = 999.0  # so that λ = 1000 is always plain HC


@dataclass(frozen=True)
class Rung:
    committees: frozenset[int]
    accuracy: float
    lam_range: tuple[float, float]


def exit_margin(problem: Problem, trials: list[Trial]) -> float | None:
    """The smallest lead at which committees may be skipped with no loss that validation could see."""
    gains = np.array([sum(_gain(problem, trial, margin) for trial in trials) for margin in _EXIT_MARGINS])
    errors = sum(problem.row_weights[trial.rows] @ ~trial.plain_right for trial in trials)
    return _EXIT_MARGINS[int(np.argmax(gains >= gains.max() - _UNSEEN_LOSS * np.sqrt(errors)))]


def ladder(problem: Problem, trials: list[Trial], margin: float | None, most: int) -> list[Rung]:
    """From plain HC, at a high λ, to every useful committee at λ = 0. No rung scores under plain HC."""
    total = problem.row_weights[trials[0].rows].sum()
    prices = np.zeros(len(trials))
    for index, trial in enumerate(trials):
        if trial.mix is not None:
            kilobytes = (trial.mix.weights.size + _COMMITTEE_BYTES) / 1024
            prices[index] = float(f"{min(100 * _gain(problem, trial, margin) / total / kilobytes, _HIGHEST_PRICE):.2g}")
    prices = np.minimum(prices, _HIGHEST_PRICE)

    def accuracy(kept: Bools) -> float:
        right = np.ones(len(problem.classes), dtype=bool)
        for trial, advised in zip(trials, kept, strict=True):
            right[trial.rows] &= _right(trial, margin) if advised else trial.plain_right
        return round(float(problem.scored_weights @ right[problem.scored_rows]), 9)

    steps = np.unique(prices[prices > 0])
    steps = steps[np.unique(np.linspace(0, len(steps) - 1, min(most, len(steps))).round().astype(np.int64))]
    plain = accuracy(prices < 0)
    rungs, low = [], 0.0
    for step in steps.tolist():
        if (score := accuracy(prices >= step)) >= plain:
            rungs.append(Rung(frozenset(np.flatnonzero(prices >= step).tolist()), score, (low, step)))
            low = step
    return [Rung(frozenset(), plain, (low, np.inf)), *rungs[::-1]]


def _right(trial: Trial, margin: float | None) -> Bools:
    return np.where(trial.leads < (np.inf if margin is None else margin), trial.advised_right, trial.plain_right)


def _gain(problem: Problem, trial: Trial, margin: float | None) -> float:
    """The weight of rows that the committee puts right, less those that it spoils; zero if that could be luck."""
    changes = problem.row_weights[trial.rows] * (_right(trial, margin).astype(np.int8) - trial.plain_right)
    return float(changes.sum()) if changes.sum() > _EVIDENCE * np.linalg.norm(changes) else 0.0
