"""The Pareto frontier of flash and validation accuracy."""

import math
from itertools import groupby

from hcc.ir.candidates import ONE_CLASS
from hcc.ir.compiled import FrontierPoint
from hcc.options import Options
from hcc.search.limits import Limits
from hcc.search.ranking import Ranking
from hcc.search.trials import Evaluator

_SIZE_BINS = 48
_SMALLEST_RATIO = 1.04  # between the sizes of neighbouring bins


def frontier(ranking: Ranking, evaluator: Evaluator, options: Options) -> list[FrontierPoint]:
    """The best of each narrow bin of sizes, where it beats all smaller ones and is not displaced."""
    every = (plan for member in ranking.members for plan in ranking.uniform_plans(member))
    plans = sorted(filter(Limits(options).fits_architecture, every), key=lambda plan: plan.cost.flash)
    if not plans:
        return []
    if (
        plans[0].candidate.family == ONE_CLASS
    ):  # each watches more features than the last, which validation cannot judge
        return [evaluator.evaluate(plan).as_point() for plan in plans]
    smallest = plans[0].cost.flash
    ratio = max(_SMALLEST_RATIO, (plans[-1].cost.flash / smallest) ** (1 / _SIZE_BINS))
    trials = [ranking.trial(plans[0])]
    for _, alike in groupby(plans[1:], key=lambda plan: int(math.log(plan.cost.flash / smallest, ratio))):
        # The best estimate at each width, since few bits can lose what a larger model gains.
        by_width = {plan.bits or 0: plan for plan in sorted(alike, key=evaluator.accuracy_estimate)}
        for plan in sorted(by_width.values(), key=evaluator.accuracy_estimate, reverse=True):
            floor = trials[-1].accuracy
            if evaluator.accuracy_estimate(plan) <= floor or evaluator.evaluate(plan).accuracy <= floor:
                continue
            trial = ranking.trial(plan)
            if trial.accuracy > floor and ranking.is_left(plan):
                trials = [smaller for smaller in trials if smaller.plan.cost.flash < plan.cost.flash] + [trial]
    return [trial.as_point() for trial in trials]
