"""Say which limit rules out every model, and the nearest value that works."""

import math
from collections.abc import Callable, Iterable
from itertools import islice

from hcc.errors import NoFitError
from hcc.ir.detection import DETECTOR
from hcc.options import Options
from hcc.search.limits import LIMITS, Limits
from hcc.search.plan import Plan
from hcc.search.trials import Trial
from hcc.targets import AVR_LARGEST_TABLE, AVR_RAM, AVR_TABLE_SPACE

_PLANS_TO_LINK = 3  # the smallest by the estimate need not be the smallest when linked


class RefusalError(NoFitError):
    """Its advice rests on the costs of `nearest`, so it is sure to work only once they have been measured."""

    def __init__(self, message: str, nearest: Iterable[Plan] = ()) -> None:
        super().__init__(message)
        self.nearest = tuple(nearest)


def refuse(every: Iterable[Plan], is_left: Callable[[Plan], bool], limits: Limits) -> RefusalError:
    """It advises only plans that are left after pruning."""
    options = limits.options
    exceeded = {plan: list(limits.exceeded(plan)) for plan in every if limits.fits_architecture(plan)}
    if not exceeded:
        return RefusalError(
            f"No model fits AVR, where one table may take {AVR_LARGEST_TABLE:,} bytes, all tables {AVR_TABLE_SPACE:,}, "
            f"and the stack {AVR_RAM:,}. Allow fewer --bits, train on fewer features, or choose a 32-bit target."
        )

    # Plans are ranked by their estimates, so that a compile under the advised limit comes to measure the same ones.
    estimated = Limits(options)

    def overrun(plan: Plan) -> float:
        ratios = (estimated.figure(plan, limit) / max(getattr(options, limit), 1) for limit in exceeded[plan])
        return max(ratios, default=math.inf)

    nearest = []
    needed = {}
    for limit in LIMITS:
        alone = sorted((plan for plan in exceeded if exceeded[plan] == [limit]), key=overrun)
        left = filter(is_left, alone)
        if closest := _to_link(left) if limit == "budget" else list(islice(left, 1)):
            needed[limit] = min(limits.figure(plan, limit) for plan in closest)
            nearest += closest
    joint = ", or else "
    if not needed:  # no one limit is enough to loosen
        nearest = [next(filter(is_left, sorted(exceeded, key=overrun)))]
        needed = {limit: limits.figure(nearest[0], limit) for limit in exceeded[nearest[0]]}
        joint = " with "
    binding = " and ".join(_as_given(limit, options) for limit in needed)
    working = joint.join(_flag(limit, value, options) for limit, value in needed.items())
    message = f"No model fits {binding}. The nearest that works is {working}."
    if options.target is None and needed.keys() != {"max_classifiers"}:
        message += " Naming a --target may need less, since a portable file must fit them all."
    return RefusalError(message, nearest)


def _to_link(plans: Iterable[Plan]) -> list[Plan]:
    """The first few, and the first of a few candidates: estimates err most between plans of unlike code."""
    chosen: list[Plan] = []
    for plan in plans:
        candidates = {each.candidate for each in chosen}
        if len(candidates) >= _PLANS_TO_LINK:
            break
        if len(chosen) < _PLANS_TO_LINK or plan.candidate not in candidates:
            chosen.append(plan)
    return chosen


def refuse_for_agreement(trials: Iterable[Trial], options: Options) -> RefusalError:
    best = max(trials, key=lambda trial: trial.agreement)
    return RefusalError(
        f"No model within the limits reaches --min-agreement {options.min_agreement:g} on validation rows. "
        f"The nearest that works is --min-agreement {_rounded_down(best.agreement):g}; or leave room for more bits.",
        [best.plan],
    )


def refuse_for_accuracy(best: Trial, options: Options) -> RefusalError:
    reached = _rounded_down(best.accuracy * options.answered_share)
    is_detector = best.plan.candidate.family == DETECTOR
    judged_on = "held-out streams" if is_detector else "validation rows"
    others = "--false-alarms or the other limits" if is_detector else "the other limits"
    return RefusalError(
        f"No model within the limits reaches --min-accuracy {options.min_accuracy:g} on {judged_on}. "
        f"The nearest that works is --min-accuracy {reached:g}; or loosen {others}.",
        [best.plan],
    )


def _rounded_down(share: float) -> float:
    return int(share * 10_000) / 10_000


def _as_given(limit: str, options: Options) -> str:
    if limit != "max_cycles":
        return _flag(limit, getattr(options, limit), options)
    assert options.max_time is not None
    assert options.clock is not None
    return f"--max-time {options.max_time * 1e6:g}us at {options.clock / 1e6:g} MHz"


def _flag(limit: str, value: int, options: Options) -> str:
    if limit == "max_cycles":
        assert options.clock is not None
        tenths = math.ceil(value * 1e7 / options.clock + 1e-6)  # of a microsecond
        return f"--max-time {tenths / 10:.10g}us"
    unit = " bytes" if limit in ("budget", "ram") else ""
    return f"--{limit.replace('_', '-')} {value}{unit}"
