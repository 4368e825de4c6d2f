"""The models that no smaller one matches."""

import math
from itertools import groupby

from hcc.ir.candidates import Candidates
from hcc.ir.compiled import FrontierPoint
from hcc.search.choose import most_accurate
from hcc.search.plans import Planner, fits_architecture
from hcc.search.trials import Judge

_SIZE_CLASSES = 48
_CLOSEST_SIZES = 1.04


def frontier(candidates: Candidates, planner: Planner, judge: Judge) -> list[FrontierPoint]:
    """The best of each narrow class of sizes, where it beats all below. Each size works as a budget."""
    every = (planner.plans(member, bits)[0] for member in candidates.members for bits in planner.widths(member))
    plans = sorted((p for p in every if fits_architecture(p, planner.options)), key=lambda plan: plan.cost.flash)
    if not plans:
        return []
    smallest = plans[0].cost.flash
    ratio = max(_CLOSEST_SIZES, (plans[-1].cost.flash / smallest) ** (1 / _SIZE_CLASSES))
    trials = [judge.try_plan(plans[0])]
    for _, alike in groupby(plans[1:], key=lambda plan: int(math.log(plan.cost.flash / smallest, ratio))):
        # The best hope at each width, since few bits can lose what a larger model gains.
        ranked = sorted(alike, key=judge.hope)
        hopeful = sorted({plan.shape.bits: plan for plan in ranked}.values(), key=lambda plan: -plan.shape.bits)
        if best := most_accurate(hopeful, judge, judge.try_plan, 0, floor=trials[-1].accuracy):
            trials = [trial for trial in trials if trial.plan.cost.flash < best.plan.cost.flash] + [best]
    return [trial.as_point() for trial in trials]
