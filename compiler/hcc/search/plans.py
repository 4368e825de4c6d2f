"""The ways to build each candidate, and whether they keep within the limits."""

from dataclasses import dataclass

import numpy as np

from hcc.ir.candidates import Candidate, Candidates
from hcc.ir.kernels import Kernel, kernels_for
from hcc.ir.shape import Names, Shape
from hcc.ir.structure import Structure, describe
from hcc.options import Options
from hcc.passes.quantize import Quantizer
from hcc.search.costs import Cost
from hcc.targets import AVR_LARGEST_TABLE, AVR_RAM, AVR_TABLE_SPACE

_FEWEST_BITS = 3  # that the search tries by itself; at 2, a smaller model with more bits does better


@dataclass(frozen=True, eq=False)
class Plan:
    candidate: Candidate
    cost: Cost

    @property
    def shape(self) -> Shape:
        return self.cost.shape

    @property
    def classifiers(self) -> int:
        return self.shape.structure.n_rows


class Planner:
    def __init__(self, candidates: Candidates, options: Options, quantizer: Quantizer) -> None:
        self.options, self._candidates, self._quantizer = options, candidates, quantizer
        groups: tuple[str, ...] = ()
        if "hierarchy" in options.extras and candidates.taxonomy is not None:
            groups = candidates.taxonomy.names[len(candidates.labels) :]
        self._n_concepts = len(candidates.labels) + len(groups)
        self._names = Names(tuple(text.encode() for text in candidates.labels + groups)) if options.labels else None
        self._structures: dict[int, Structure] = {}
        self._plans: dict[tuple[int, int], list[Plan]] = {}

    def widths(self, candidate: Candidate) -> list[int]:
        """The bit widths worth trying, the most faithful first."""
        if self.options.bits is not None:
            return [self.options.bits]
        grid = candidate.model.grid
        return list(range(8, _FEWEST_BITS - 1, -1)) if grid is None else sorted({8, grid.bits}, reverse=True)

    def plans(self, candidate: Candidate, bits: int) -> list[Plan]:
        """One for each kernel, the smallest first."""
        key, options = (id(candidate), bits), self.options
        if key not in self._plans:
            shapes = (
                self.shape(candidate, bits, k)
                for k in kernels_for(bits, options.target.kernel if options.target else None)
            )
            self._plans[key] = [Plan(candidate, Cost(shape, options.promised_targets)) for shape in shapes]
        return self._plans[key]

    def fitting(self, candidate: Candidate, bits: int) -> Plan | None:
        """The fastest plan that keeps within every limit."""
        model, budget = candidate.model, self.options.budget
        if budget is not None and len(model.used_rows) * model.width * bits // 8 > budget:
            return None
        plans = [plan for plan in self.plans(candidate, bits) if within_limits(plan, self.options)]
        return plans[0] if len(plans) == 1 else min(plans, key=lambda plan: plan.cost.time, default=None)

    def shape(self, candidate: Candidate, bits: int, kernel: Kernel) -> Shape:
        model = candidate.model
        if id(candidate) not in self._structures:
            self._structures[id(candidate)] = describe(model)
        stage = self._quantizer.input_stage(model)
        return Shape(
            structure=self._structures[id(candidate)],
            n_features=model.n_features,
            n_classes=model.n_classes,
            rank=None if model.projection is None else model.width,
            bits=bits,
            kernel=kernel,
            has_input_shifts=bool(np.ptp(stage.exponents)),
            has_offsets=bool(stage.offsets.any()),
            has_gains=self._quantizer.has_gains(model, bits),
            names=self._names,
            n_concepts=self._n_concepts,
            extras=self.options.extras,
        )


def within_limits(plan: Plan, options: Options) -> bool:
    return (
        (options.max_classifiers is None or plan.classifiers <= options.max_classifiers)
        and (options.budget is None or plan.cost.flash <= options.budget)
        and (options.ram is None or plan.cost.ram <= options.ram)
        and (options.max_instructions is None or plan.cost.time <= options.max_instructions)
        and fits_architecture(plan, options)
    )


def fits_architecture(plan: Plan, options: Options) -> bool:
    if options.target is None or options.target.architecture != "avr":
        return True
    largest = max(spec.size for spec in plan.shape.tables.values())
    return largest <= AVR_LARGEST_TABLE and plan.cost.table_bytes <= AVR_TABLE_SPACE and plan.cost.ram <= AVR_RAM
