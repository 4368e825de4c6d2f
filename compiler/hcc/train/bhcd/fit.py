"""Fit BHCD's candidates: for each rank a tree, its table of hyperplanes, and the cuts worth keeping."""

from dataclasses import dataclass

import numpy as np

from hcc.errors import InputError
from hcc.ir.arrays import Bools, Floats, Ints
from hcc.ir.candidates import Candidate
from hcc.ir.layer import Layer
from hcc.reference.held_out import summarize
from hcc.train.bhcd.answers import TreeAnswers
from hcc.train.bhcd.knapsack import Hits, best_cuts
from hcc.train.bhcd.pairs import DdagScorer
from hcc.train.bhcd.pool import HyperplanePool
from hcc.train.bhcd.rule import lambda_cuts
from hcc.train.bhcd.tree import ClassTree, TreeCut, grow_tree
from hcc.train.problem import Fitted, Problem
from hcc.train.rescoring import fit_rescoring
from hcc.train.spaces import FeatureSpace, candidate_ranks, fit_space
from hcc.train.tuning import SvmSetting, TrainingSet, choose_settings, spaces_for

METHODS = ("bhcd", "bhc", "ddag")

_MAX_PAIRS = 100_000  # in the DDAGs of one model: 447 classes
_MAX_WEIGHTS = 6_000_000  # likewise
_MAX_PROJECTED_WEIGHTS = 1_600_000  # likewise, at each rank
_MANY_PAIRS = 10_000  # from here on, every other rank is skipped
_MAX_CANDIDATES = 1_000
_MAX_NODES = 100_000  # over all searched cuts, and again over one rank's cuts by the rule
_FEWEST_CUTS = 10
_MAX_TREE_WIDTH = 64
_EVALUATION_CAPS = 4
_LAMBDA_ABOVE_ZERO = 0.01  # below every threshold of the rule
_PURE_LAMBDAS = {"ddag": (0.0, 2 * _LAMBDA_ABOVE_ZERO), "bhc": (100.0, np.inf)}  # where the rule always gives these


@dataclass(frozen=True)
class _RankPlan:
    """The structure of one rank's models, fixed before their hyperplanes are fitted."""

    pool: HyperplanePool
    ddag_allowed: Bools
    by_rule: dict[TreeCut, tuple[float, float]]

    @property
    def has_full_ddag(self) -> bool:
        return bool(self.ddag_allowed[0]) or len(self.ddag_allowed) == 1


def fit_bhcd(problem: Problem, method: str = "bhcd") -> Fitted:
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}.")
    pairs = problem.n_classes * (problem.n_classes - 1) // 2
    tuning_rows = problem.folds[0].train
    ranks = candidate_ranks(problem, problem.n_classes - 1 if method == "bhc" else pairs, sparse=pairs > _MANY_PAIRS)
    if method == "ddag":
        ranks = [rank for rank in ranks if pairs <= _max_pairs(problem, rank)]
    if not ranks:
        raise InputError(
            f"a DDAG over {problem.n_classes:,} classes has {pairs:,} classifiers, too many to keep. "
            "Use the method bhcd, which ends in smaller DDAGs."
        )
    plain_space = fit_space(problem, tuning_rows, per_feature=True, shrinkage=None)
    scorer = DdagScorer.of(TrainingSet.of(problem, tuning_rows, plain_space, C=1.0))
    settings = choose_settings(problem, ranks, scorer)
    fold_spaces = [spaces_for(problem, fold.train, settings) for fold in problem.folds]
    plans = _plans(problem, method, settings, fold_spaces[0])

    scoring = [
        (problem.portable, number, plan.pool, spaces[index], setting.C)
        for index, (plan, setting) in enumerate(zip(plans, settings, strict=True))
        for number, spaces in enumerate(fold_spaces)
    ]
    scored = problem.runner.map("Scoring trees and DDAGs", _score_fold, scoring)
    count = len(problem.folds)
    spaces = spaces_for(problem, problem.final_rows, settings)
    fitting = [
        (problem.portable, problem.final_rows, plan.pool, space, setting.C)
        for plan, space, setting in zip(plans, spaces, settings, strict=True)
    ]
    quota = max(_FEWEST_CUTS, min(_MAX_CANDIDATES, _MAX_NODES // problem.n_classes) // len(settings))
    some_full_ddag = any(plan.has_full_ddag for plan in plans)
    members = []
    for index, hyperplanes in enumerate(problem.runner.map("Fitting trees and DDAGs", _fit_hyperplanes, fitting)):
        hits, answers, splits = zip(*scored[index * count : (index + 1) * count], strict=True)
        plan = plans[index]
        total = sum(hits[1:], hits[0])
        layer = Layer.of(hyperplanes)
        rescoring = None
        if method != "ddag":
            whole = plan.pool.nodes(frozenset())
            folds = [own[index].model(problem.n_classes, s, whole) for own, s in zip(fold_spaces, splits, strict=True)]
            rescoring = fit_rescoring(problem, spaces[index].model(problem.n_classes, layer, whole), folds, None)
        searched = _searched_cuts(plan, total, quota) if method == "bhcd" else []
        for cut in [*plan.by_rule, *searched]:
            lam_range = plan.by_rule.get(cut)
            if lam_range and some_full_ddag and not plan.has_full_ddag:  # λ = 0 must mean the full DDAG
                lam_range = max(lam_range[0], _LAMBDA_ABOVE_ZERO), lam_range[1]
            model = spaces[index].model(problem.n_classes, layer, plan.pool.nodes(cut), rescoring)
            accuracy = total.of(plan.pool.tree, cut)
            held_out = summarize([fold.of_cut(cut) for fold in answers])
            members.append(Candidate(model, "bhcd", round(accuracy, 9), lam_range, held_out=held_out))
    capped = f"A full DDAG would have {pairs:,} classifiers, too many to keep, so λ = 0 gives several smaller DDAGs."
    return Fitted(tuple(members), notes=() if some_full_ddag or method == "bhc" else (capped,))


def _max_pairs(problem: Problem, rank: int | None) -> int:
    return min(_MAX_PAIRS, _MAX_PROJECTED_WEIGHTS // rank if rank else _MAX_WEIGHTS // problem.features.shape[1])


def _plans(problem: Problem, method: str, settings: list[SvmSetting], spaces: list[FeatureSpace]) -> list[_RankPlan]:
    """Wide spaces share the tree of a narrower one, where it is much cheaper to grow and as good."""
    widths = [setting.rank or problem.features.shape[1] for setting in settings]
    widest = max((index for index, width in enumerate(widths) if width <= _MAX_TREE_WIDTH), default=0)
    if widths[widest] < _MAX_TREE_WIDTH // 4:
        widest = len(widths) - 1
    growing = [(problem.portable, spaces[index], settings[index].C) for index in range(widest + 1)]
    trees = problem.runner.map("Growing trees", _grow, growing)
    planning = [
        (problem.portable, method, trees[min(index, widest)], spaces[min(index, widest)], setting.rank)
        for index, setting in enumerate(settings)
    ]
    return problem.runner.map("Measuring classifiability", _plan, planning)


def _grow(problem: Problem, space: FeatureSpace, C: float) -> ClassTree:
    return grow_tree(TrainingSet.of(problem, problem.folds[0].train, space, C), problem.seed)


def _plan(problem: Problem, method: str, tree: ClassTree, space: FeatureSpace, rank: int | None) -> _RankPlan:
    if method == "bhcd":
        ddag_allowed = tree.ddag_allowed(_max_pairs(problem, rank))
        training = TrainingSet.of(problem, problem.folds[0].train, space, 1.0)
        by_rule = lambda_cuts(tree, ddag_allowed, training, most=max(_FEWEST_CUTS, _MAX_NODES // problem.n_classes))
    else:
        ddag_allowed = (tree.depths == 0) & (method == "ddag")
        by_rule = {tree.topmost(ddag_allowed): _PURE_LAMBDAS[method]}
    priors = np.bincount(problem.classes[problem.final_rows])
    return _RankPlan(HyperplanePool.of(tree, ddag_allowed, priors), ddag_allowed, by_rule)


def _fit_hyperplanes(problem: Problem, rows: Ints, pool: HyperplanePool, space: FeatureSpace, C: float) -> Floats:
    return pool.fit(TrainingSet.of(problem, rows, space, C))


def _score_fold(
    problem: Problem, number: int, pool: HyperplanePool, space: FeatureSpace, C: float
) -> tuple[Hits, TreeAnswers, Layer]:
    """The layer holds the splits alone."""
    fold = problem.folds[number]
    start = sum(len(earlier.held_out) for earlier in problem.folds[:number])
    hyperplanes = _fit_hyperplanes(problem, fold.train, pool, space, C)
    shares = problem.scored_weights[start : start + len(fold.held_out)]
    hits = pool.hits(hyperplanes, space.inputs(problem.features[fold.held_out]), problem.classes[fold.held_out], shares)
    rows = problem.answer_rows(fold)
    answers = TreeAnswers.of(pool, hyperplanes, space.inputs(problem.features[rows]), problem.classes[rows])
    return hits, answers, Layer.of(hyperplanes[: len(pool.tree.members)])


def _searched_cuts(plan: _RankPlan, hits: Hits, quota: int) -> list[TreeCut]:
    """The best cuts by size, beyond the rule's; and the best under a few caps on the longest path, for speed."""
    tree = plan.pool.tree
    cuts = best_cuts(tree, hits, plan.ddag_allowed, quota * 2 // 3)
    quota_a_cap = max(2, quota // 3 // _EVALUATION_CAPS)
    longest_paths = tree.depths + tree.sizes - 1
    for cap in np.geomspace(tree.depths.max() + 1, tree.sizes[0] - 1, _EVALUATION_CAPS, endpoint=False).round():
        cuts += best_cuts(tree, hits, plan.ddag_allowed & (longest_paths <= cap), quota_a_cap)
    return [cut for cut in dict.fromkeys(cuts) if cut not in plan.by_rule]
