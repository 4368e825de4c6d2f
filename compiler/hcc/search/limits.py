"""Whether a plan keeps within the limits, by the cost model and by what real links and runs have shown.

A link gives a plan's flash exactly, so it overrules the estimate in both directions. A run shows only the paths that
its rows take, so it can raise the figures for RAM and time, and never lower them.

A plan that has not been measured gets the benefit of the doubt. So whether it fits in the end does not depend on which
others were measured before it, which a looser limit would change.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from hcc.options import Options
from hcc.search.plan import Plan
from hcc.targets import AVR_LARGEST_TABLE, AVR_RAM, AVR_TABLE_SPACE

LIMITS = "max_classifiers", "budget", "ram", "max_instructions", "max_cycles"  # fields of Options

# The estimate of a plan's code is typically a tenth too high, and at most about this share.
_MOST_SAVING = 0.4
_SAME_CODE_SPREAD = 8  # bytes between links of the same functions with other constants
_SAME_CODE_RATIO = 0.97  # likewise, between their cycles an instruction


@dataclass(frozen=True)
class Measured:
    """What the linker and the emulators showed of a plan. A figure is 0 if it was not measured."""

    flash: int
    is_exact: bool  # every promised target was linked
    ram: int
    time: int
    cycles_per_instruction: float


@dataclass(frozen=True)
class Limits:
    """Those of `options`. With `will_link`, a plan a little over the budget by its estimate is worth a link."""

    options: Options
    will_link: bool = False
    measured: dict[Plan, Measured] = field(default_factory=dict)

    def may_fit(self, plan: Plan) -> bool:
        return not any(self.exceeded(plan)) and self.fits_architecture(plan)

    def fits(self, plan: Plan) -> bool:
        """With no hope that a link will be smaller than the estimate."""
        budget = self.options.budget
        return self.may_fit(plan) and (budget is None or self.figure(plan, "budget") <= budget)

    def exceeded(self, plan: Plan) -> Iterator[str]:
        for limit in LIMITS:
            most = getattr(self.options, limit)
            if most is None or self.figure(plan, limit) <= most:
                continue
            if limit != "budget" or not self._is_worth_linking(plan, most):
                yield limit

    def fits_architecture(self, plan: Plan) -> bool:
        target = self.options.target
        program = plan.program
        if target is None or target.architecture != "avr":
            return True
        largest = max(table.size for table in program.tables)
        return largest <= AVR_LARGEST_TABLE and program.table_bytes <= AVR_TABLE_SPACE and plan.cost.ram <= AVR_RAM

    def figure(self, plan: Plan, limit: str) -> int:
        """What the plan takes of a limit."""
        cost = plan.cost
        own = self.measured.get(plan)
        match limit:
            case "max_classifiers":
                return plan.classifiers
            case "budget" if own is not None:
                return own.flash if own.is_exact else max(own.flash, cost.flash)
            case "budget":
                return cost.flash
            case "ram":
                return cost.ram if own is None else max(own.ram, cost.ram)
            case "max_instructions":
                return cost.time if own is None else max(own.time, cost.time)
            case _:
                return math.ceil(round(self.figure(plan, "max_instructions") * self._cycles_per_instruction(plan), 6))

    def _cycles_per_instruction(self, plan: Plan) -> float:
        if plan in self.measured:
            return self.measured[plan].cycles_per_instruction
        alike = (real.cycles_per_instruction for other, real in self.measured.items() if other.shares_code(plan))
        return max(_SAME_CODE_RATIO * min(alike, default=0), 1)

    def _is_worth_linking(self, plan: Plan, budget: int) -> bool:
        if not self.will_link or plan in self.measured:
            return False
        code = plan.cost.flash - plan.program.table_bytes
        if plan.cost.flash - _MOST_SAVING * code > budget:
            return False
        savings = [other.cost.flash - real.flash for other, real in self.measured.items() if other.shares_code(plan)]
        return not savings or plan.cost.flash - max(savings) - _SAME_CODE_SPREAD <= budget
