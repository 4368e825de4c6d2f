"""The ways to build each candidate."""

from collections.abc import Iterator
from functools import cache
from itertools import product

from hcc.costs.model import Cost
from hcc.ir.candidates import Candidate, Candidates
from hcc.ir.code import Code
from hcc.ir.kernels import WIDE, Kernel, kernels_for
from hcc.ir.model import Model
from hcc.ir.stage import Weighted, Widths
from hcc.options import Options
from hcc.passes.labels import labels_code
from hcc.passes.lower import lower
from hcc.passes.quantize import Quantizer, uniform_widths
from hcc.search.limits import Limits
from hcc.search.plan import Plan
from hcc.targets import may_be_avr
from hcc.trees.as_code import coded_forms

_FEWEST_BITS = 3  # that the search tries by itself; at 2, a smaller model with more bits does better
_MIXED_UP_TO = 5  # bits; above, wider small stages gain too little for their second kernel


class Planner:
    """Its plans depend on the target and the extras of `options`, and on none of the limits."""

    def __init__(self, candidates: Candidates, options: Options, quantizer: Quantizer) -> None:
        self._candidates = candidates
        self._options = options
        self._quantizer = quantizer
        names = candidates.labels + tuple(name for extra in options.extra_kinds for name in extra.names(candidates))
        self._labels = labels_code(names if options.labels else None, may_be_avr(options.target))
        self._tuned = options.target.kernel if options.target else None
        self.plans = cache(self._plans)
        self._faster = cache(self._faster_plans)
        self.choices = cache(self._choices)
        self._extras = cache(self._extras_code)

    def _plans(self, candidate: Candidate, widths: Widths) -> list[Plan]:
        """One for each choice of kernels, the smallest first. Stages of one width share a kernel."""
        return self._with_kernels(candidate, widths, {})

    def _faster_plans(self, candidate: Candidate, widths: Widths) -> list[Plan]:
        """Those that spend flash on speed: with 8-bit weights stored in 16, or with trees as code."""
        wide = WIDE.get(self._tuned or "")
        plans = self._with_kernels(candidate, widths, {wide.bits: wide}) if wide and wide.bits in widths else []
        for form in coded_forms(candidate.model, self._options.target, self._options.extra_kinds):
            plans += [self.plan(candidate, each.program.kernels, form) for each in self.plans(candidate, widths)]
        return plans

    def all_plans(self, candidate: Candidate, widths: Widths) -> list[Plan]:
        return self.plans(candidate, widths) + self._faster(candidate, widths)

    def usual_plan(self, candidate: Candidate) -> Plan:
        """At the width that it was trained for, with the fastest kernels that need no more bytes a weight."""
        bits = self._options.bits or candidate.model.trained_bits or 8
        return min(self.plans(candidate, uniform_widths(candidate.model, bits)), key=lambda plan: plan.cost.time)

    def _choices(self, candidate: Candidate) -> list[Widths]:
        """The widths worth trying, the widest first. Some narrow only the largest stage."""
        model = candidate.model
        if self._options.bits is not None:
            return [uniform_widths(model, self._options.bits)]
        widest = uniform_widths(model, 8)
        choices = [widest]
        if not any(widest):
            return choices
        sizes = [stage.n_weights if isinstance(stage, Weighted) else 0 for stage in model.stages]
        largest = sizes.index(max(sizes))
        for bits in range(7, _FEWEST_BITS - 1, -1) if model.trained_bits is None else (model.trained_bits,):
            if bits <= _MIXED_UP_TO:
                choices.append((*widest[:largest], bits, *widest[largest + 1 :]))
            choices.append(uniform_widths(model, bits))
        return list(dict.fromkeys(choices))

    def _with_kernels(self, candidate: Candidate, widths: Widths, fixed: dict[int, Kernel]) -> list[Plan]:
        free = sorted(set(widths) - {0, *fixed})
        choices = product(*(kernels_for(bits, self._tuned) for bits in free))
        by_width = (fixed | dict(zip(free, chosen, strict=True)) for chosen in choices)
        return [self.plan(candidate, tuple(map(kernels.get, widths))) for kernels in by_width]

    def plan(self, candidate: Candidate, kernels: tuple[Kernel | None, ...], form: Model | None = None) -> Plan:
        """`form` gives the answers of the candidate's model, by other code."""
        model = form or candidate.model
        options = self._options
        first = self._quantizer.quantize_first(model)
        extras = self._extras(candidate)
        program = lower(model, first, kernels, self._labels, extras, options.with_margins, self._tuned)
        return Plan(candidate, Cost(program, options.promised_targets))

    def _extras_code(self, candidate: Candidate) -> tuple[Code, ...]:
        return tuple(extra.code(candidate.model, self._candidates) for extra in self._options.extra_kinds)

    def fitting(self, candidate: Candidate, widths: Widths, limits: Limits) -> Iterator[Plan]:
        """The plans that fit, the fastest first; then those that may; then those that spend flash on speed."""
        budget = limits.options.budget
        if budget is not None and weight_bytes(candidate, widths) > budget:
            return
        plans = list(filter(limits.may_fit, self.plans(candidate, widths)))
        yield from sorted(filter(limits.fits, plans), key=lambda plan: plan.cost.time)
        yield from (plan for plan in plans if not limits.fits(plan))
        yield from filter(limits.may_fit, self._faster(candidate, widths))


def weight_bytes(candidate: Candidate, widths: Widths) -> int:
    """Less than the flash of any plan at these widths, and far quicker to find."""
    stages = zip(candidate.model.stages, widths, strict=True)
    return sum(stage.n_weights * bits for stage, bits in stages if isinstance(stage, Weighted)) // 8
