"""Other options that the user may prefer. Each is found by choosing again, so its figures are what it really gives."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from hcc.errors import NoFitError
from hcc.ir.confidence import standard_error
from hcc.search.choose import Chooser
from hcc.search.limits import Limits
from hcc.search.trials import Trial

_MUCH_CHEAPER = 2.5  # times
_NEARLY_AS_GOOD, _CLEARLY_BETTER = 0.01, 0.003  # in accuracy; for the second, a standard error if that is more


@dataclass(frozen=True)
class Offer:
    title: str
    limit: str  # a field of Options
    value: int
    trial: Trial


def offers(chooser: Chooser, limits: Limits, chosen: Trial) -> Iterator[Offer]:
    options = limits.options
    rows = chooser.candidates.scored_rows
    if not rows or options.min_accuracy is not None:
        return
    if options.may_be_unknown:  # other limits change what is turned away, which accuracy does not show
        return
    noise = standard_error(chosen.accuracy, rows)

    def choose_with(limit: str, value: int) -> Trial | None:
        changed: dict[str, Any] = {limit: value}
        with suppress(NoFitError):
            return chooser.choose(replace(limits, options=replace(options, **changed), will_link=False)).trial
        return None

    floor = chosen.accuracy - max(_NEARLY_AS_GOOD, noise)
    cost = chosen.plan.cost
    for title, limit, present in ("Faster", "max_instructions", cost.time), ("Smaller", "budget", cost.flash):
        value = _round_down(present / _MUCH_CHEAPER)
        trial = choose_with(limit, value)
        if trial is not None and trial.accuracy >= floor:
            yield Offer(title, limit, value, trial)
            break

    if options.budget is None:
        return
    floor = chosen.accuracy + max(_CLEARLY_BETTER, noise)
    ranking = chooser.eligible
    better = (member for member in ranking.members if member.accuracy >= floor)
    plans = (plan for member in better for plan in ranking.uniform_plans(member)[-1:])
    sizes = [plan.cost.flash for plan in plans if plan.cost.flash > options.budget]
    if sizes:
        trial = choose_with("budget", min(sizes))
        if trial is not None and trial.accuracy >= chosen.accuracy + _CLEARLY_BETTER:
            yield Offer("Better", "budget", min(sizes), trial)


def _round_down(value: float) -> int:
    """To two significant digits."""
    unit: int = 10 ** max(len(str(int(value))) - 2, 0)
    return int(value) // unit * unit
