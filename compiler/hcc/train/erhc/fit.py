"""Fit ER-HC's candidates: for each rank the concepts' SVMs, and a ladder from plain HC to every useful committee."""

from itertools import islice, pairwise
from typing import Any

import numpy as np

from hcc.data.taxonomy import labels_are_paths, resolve_taxonomy
from hcc.errors import InputError
from hcc.ir.arrays import Floats
from hcc.ir.candidates import Candidate
from hcc.ir.nodes import Argmax, Committee, Node
from hcc.ir.taxonomy import Taxonomy
from hcc.train.erhc.concepts import ForkJudge
from hcc.train.erhc.crossfit import Trial, crossfit_parts, fit_planes, try_committees
from hcc.train.erhc.forks import Fork, forks_of
from hcc.train.erhc.ladder import exit_margin, ladder
from hcc.train.erhc.learned import learn_taxonomy
from hcc.train.problem import Fitted, Problem
from hcc.train.spaces import MOST_RANK, Space, fit_space, ranks_worth_trying
from hcc.train.tuning import Training, choose_settings, spaces_for

METHODS = ("erhc", "sibhc", "hc")

_ROWS_A_TASK = 100
_MOST_RUNGS = 30
_SLACK = 0.5  # standard errors given up for a lower C: softer SVMs give committees more telling responses


def fit_erhc(problem: Problem, taxonomy: Any = None, method: str = "erhc") -> Fitted:
    """`taxonomy` is in any form that users give. With None, it is read from the labels or learned from the data."""
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}.")
    tree, notes = _taxonomy(problem, taxonomy)
    forks = forks_of(tree, problem.n_classes)
    members = [classes for fork in forks for classes in fork.members]
    ranks = ranks_worth_trying(problem, len(members), sparse=True)
    settings = choose_settings(problem, ranks, ForkJudge.of(forks), _SLACK)

    parts = [*problem.folds] if method == "hc" else crossfit_parts(problem)
    row_sets = [*(part.train for part in parts), problem.final_rows]
    spaces = [
        list(of_rank) for of_rank in zip(*(spaces_for(problem, rows, settings) for rows in row_sets), strict=True)
    ]
    starts = range(0, len(members), _ROWS_A_TASK)
    fitting = [
        (problem.portable, members[start : start + _ROWS_A_TASK], row_sets, of_rank, setting.hardness)
        for start in starts
        for of_rank, setting in zip(spaces, settings, strict=True)
    ]
    fitted = list(problem.map("Fitting each concept", fit_planes, fitting))
    planes = [np.concatenate(fitted[index :: len(settings)], axis=1) for index in range(len(settings))]

    edges = [*np.unique([fork.rows[0] // _ROWS_A_TASK for fork in forks], return_index=True)[1].tolist(), len(forks)]
    trying = [
        (problem.portable, forks[start:end], parts, of_rank[:-1], of_parts[:-1], method)
        for of_rank, of_parts in zip(spaces, planes, strict=True)
        for start, end in pairwise(edges)
    ]
    trials = iter([trial for batch in problem.map("Trying committees", try_committees, trying) for trial in batch])
    candidates = [
        candidate
        for of_rank, of_parts in zip(spaces, planes, strict=True)
        for candidate in _candidates(problem, forks, list(islice(trials, len(forks))), of_rank[-1], of_parts[-1])
    ]
    return Fitted(tuple(candidates), tree, notes)


def _taxonomy(problem: Problem, given: Any) -> tuple[Taxonomy, tuple[str, ...]]:
    if given is not None or labels_are_paths(problem.labels):
        return resolve_taxonomy(given, problem.labels)
    rows, wide = problem.folds[0].train, problem.features.shape[1] > MOST_RANK
    space = fit_space(problem, rows, per_feature=True, shrinkage=1.0 if wide else None)
    tree = learn_taxonomy(Training.of(problem, rows, space, 1.0).class_means(), problem.labels)
    return tree, ("No taxonomy was given, so one was learned from the data, by clustering the classes.",)


def _candidates(
    problem: Problem, forks: list[Fork], trials: list[Trial], space: Space, planes: Floats
) -> list[Candidate]:
    margin = exit_margin(problem, trials)
    weights, biases = planes[:, :-1].copy(), planes[:, -1].copy()
    plain: list[Node] = [Argmax(fork.rows, fork.children) for fork in forks]
    advised = plain.copy()
    for index, (fork, trial) in enumerate(zip(forks, trials, strict=True)):
        if mix := trial.mix:
            advisers = fork.advisers[: mix.weights.shape[1] - len(fork.rows)]
            advised[index] = Committee(
                fork.rows, advisers, mix.weights, mix.biases, mix.margin_weight, margin, fork.children
            )
    candidates = []
    for rung in ladder(problem, trials, margin, _MOST_RUNGS):
        nodes = tuple((advised if index in rung.committees else plain)[index] for index in range(len(forks)))
        model = space.model(problem.n_classes, weights, biases, nodes)
        candidates.append(Candidate(model, "erhc", rung.accuracy, rung.lam_range))
    return candidates
