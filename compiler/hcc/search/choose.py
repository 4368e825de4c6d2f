"""Pick the best model within the limits."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from hcc.errors import InputError
from hcc.ir.candidates import Candidate, Candidates
from hcc.options import GOOD_AGREEMENT, Options
from hcc.search.plans import Plan, Planner, within_limits
from hcc.search.refusal import refuse, refuse_for_agreement
from hcc.search.trials import Judge, Trial

_WEIGHTS_TO_TRY = 12_000_000  # bounds the search by work, not by time, so that it ends alike on every machine
_TRIALS = 8, 30


@dataclass(frozen=True)
class Choice:
    trial: Trial
    reason: str
    next_step: Plan | None = None  # the smallest clearly better model that the budget rules out
    faster: Plan | None = None  # the best at 8 bits, where fewer bits were chosen and take much longer


def choose(candidates: Candidates, planner: Planner, judge: Judge) -> Choice:
    options = planner.options
    members, scope = eligible(candidates, planner)
    top = max(member.accuracy for member in members)
    binds = not any(planner.fitting(member, options.bits or 8) for member in members if member.accuracy == top)
    plans = _fitting_plans(members, planner, binds)
    if not plans:
        raise refuse(members, planner)

    least_agreement = options.min_agreement or 0

    def attempt(plan: Plan) -> Trial:
        """The plan's trial, or that of its 16-bit form where 8 bits are not faithful enough."""
        trial = judge.try_plan(plan)
        if options.bits or plan.shape.bits != 8 or trial.agreement >= max(GOOD_AGREEMENT, least_agreement):
            return trial
        if (wider := planner.fitting(plan.candidate, 16)) is None:
            return trial
        return max(trial, judge.try_plan(wider), key=lambda tried: tried.agreement)

    best = most_accurate(plans, judge, attempt, least_agreement)
    if best is None and binds:  # smaller models have room for more bits
        best = most_accurate(_fitting_plans(members, planner, False), judge, attempt, least_agreement)
    if best is None:
        raise refuse_for_agreement(plans, judge, attempt, options)

    among = f"{len(members):,} candidates{scope}"
    if len(members) == 1:
        return Choice(best, f"the only candidate{scope}")
    if binds:
        reason = f"the most accurate on validation rows of the {len(plans):,} that fit, out of {among}"
        return Choice(best, reason, _next_step(best, members, planner), _faster(best, members, planner))
    if options.has_limit:
        return Choice(best, f"the most accurate of {among} on validation rows; no limit binds")
    lean = _leanest_equal(best, plans, attempt, candidates.scored_rows, options)
    return Choice(lean, f"the leanest of {among} that validation cannot tell from the best")


def eligible(candidates: Candidates, planner: Planner) -> tuple[list[Candidate], str]:
    """The candidates that the options allow, and words for that."""
    options, members, scope = planner.options, list(candidates.members), ""
    if "hierarchy" in options.extras:
        if candidates.taxonomy is None:
            raise InputError("--with hierarchy needs a taxonomy. Train with --taxonomy FILE, or with --method erhc.")
        if 0 < len(descending := [member for member in members if member.family == "erhc"]) < len(members):
            members, scope = descending, " that descend the taxonomy"
    lam = candidates.lam if options.lam is None else options.lam
    if lam is None:
        return members, scope
    matching = [member for member in members if member.has_lam(lam)]
    if options.lam is None:  # the estimator's own λ is a preference, which gives way to the limits
        return (matching, f" at λ = {lam:g}") if _fitting_plans(matching, planner, True) else (members, scope)
    if not matching:
        raise InputError(
            f"This model ({candidates.method}) has no candidate for λ = {lam:g}. "
            "Leave --lambda out, or train with --method bhcd or erhc."
        )
    return matching, f" at λ = {lam:g}"


def most_accurate(
    plans: Iterable[Plan],
    judge: Judge,
    attempt: Callable[[Plan], Trial],
    min_agreement: float,
    floor: float = -math.inf,
) -> Trial | None:
    """Try the most hopeful plans first, until none can hope to beat the best so far, or `floor`."""
    waiting, best, tried, work = list(plans), None, 0, 0
    while waiting and tried < _TRIALS[1] * (1 if best else 5) and (tried < _TRIALS[0] or work < _WEIGHTS_TO_TRY):
        plan = max(waiting, key=lambda plan: (judge.hope(plan), -plan.cost.table_bytes))
        if judge.hope(plan) <= floor:
            break
        waiting.remove(plan)
        trial = attempt(plan)
        tried, work = tried + 1, work + plan.classifiers * plan.shape.width
        if trial.agreement >= min_agreement and trial.accuracy > floor:
            best, floor = trial, trial.accuracy
    return best


def _fitting_plans(members: Sequence[Candidate], planner: Planner, binds: bool) -> list[Plan]:
    """Each candidate at the most bits that fit. Fewer than 8 are for when a limit binds."""
    plans = []
    for member in members:
        widths = planner.widths(member) if binds else planner.widths(member)[:1]
        if plan := next(filter(None, (planner.fitting(member, bits) for bits in widths)), None):
            plans.append(plan)
    return plans


def _leanest_equal(
    best: Trial, plans: list[Plan], attempt: Callable[[Plan], Trial], rows: int, options: Options
) -> Trial:
    """The least flash times time, within one standard error of the best accuracy."""
    floor = best.accuracy - math.sqrt(max(best.accuracy * (1 - best.accuracy), 0) / max(rows, 1))
    equals = sorted((p for p in plans if p.candidate.accuracy >= floor), key=lambda p: p.cost.flash * p.cost.time)
    agreement = max(min(GOOD_AGREEMENT, best.agreement), options.min_agreement or 0)
    trials = map(attempt, equals[: _TRIALS[0]])
    return next((trial for trial in trials if trial.accuracy >= floor and trial.agreement >= agreement), best)


def _faster(chosen: Trial, members: Sequence[Candidate], planner: Planner) -> Plan | None:
    if planner.options.bits is not None or chosen.plan.shape.bits >= 8:
        return None
    ranked = sorted(members, key=lambda member: -member.accuracy)
    plan = next(filter(None, (planner.fitting(member, 8) for member in ranked)), None)
    return plan if plan is not None and 2 * plan.cost.time <= chosen.plan.cost.time else None


def _next_step(chosen: Trial, members: Sequence[Candidate], planner: Planner) -> Plan | None:
    options = planner.options
    if options.budget is None:
        return None
    clearly_better = chosen.accuracy + min(0.005, (max(member.accuracy for member in members) - chosen.accuracy) / 2)
    plans = (
        planner.plans(member, options.bits or (member.model.grid.bits if member.model.grid else 8))[0]
        for member in members
        if member.accuracy > clearly_better
    )
    larger = (
        plan
        for plan in plans
        if plan.cost.flash > options.budget and within_limits(plan, replace(options, budget=None))
    )
    return min(larger, key=lambda plan: plan.cost.flash, default=None)
