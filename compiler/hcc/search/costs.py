"""Upper bounds on a build's flash, RAM and time, the same on every machine."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import resources

import numpy as np

from hcc.ir.shape import Shape
from hcc.search.terms import code_terms, event_time_terms, fixed_time_terms, form_of, kernel_variant, stack_arrays
from hcc.targets import Target

# These cores get nearly the same code, and share prices that hold for all three.
SHARED_PRICES = {"cortex-m7": "cortex-m4", "cortex-m33": "cortex-m4"}

Prices = dict[str, float]


@dataclass(frozen=True, eq=False)
class Cost:
    """Each figure is the largest over the targets."""

    shape: Shape
    targets: tuple[Target, ...]

    @cached_property
    def table_bytes(self) -> int:
        return sum(spec.size for spec in self.shape.tables.values())

    @cached_property
    def flash(self) -> int:
        return self.table_bytes + self._allowance("code")

    @cached_property
    def ram(self) -> int:
        return stack_arrays(self.shape) + self._allowance("stack")

    @cached_property
    def time(self) -> int:
        """Of the slowest `predict`, in instructions; in cycles on AVR."""
        paths = self.shape.structure.path_events
        occurring = np.flatnonzero(paths.any(axis=0))
        fixed, events = fixed_time_terms(self.shape), event_time_terms(self.shape)
        bounds = []
        for prices in self._prices("time"):
            slowest_path = (paths[:, occurring] @ [_total(events[event], prices) for event in occurring]).max()
            bounds.append((_total(fixed, prices) + slowest_path) * prices[self._margin])
        return math.ceil(float(max(bounds)))

    @property
    def _margin(self) -> str:
        return f"{kernel_variant(self.shape)} margin"

    def _allowance(self, measure: str) -> int:
        terms = code_terms(self.shape)
        return math.ceil(max(_total(terms, prices) + prices[self._margin] for prices in self._prices(measure)))

    def _prices(self, measure: str) -> Iterable[Prices]:
        names = {SHARED_PRICES.get(target.name, target.name) for target in self.targets}
        return (_price_list(name)[measure][form_of(self.shape)] for name in names)


def _total(terms: Mapping[str, int], prices: Prices) -> float:
    return sum(prices[term] * count for term, count in terms.items())


@cache
def _price_list(target: str) -> dict[str, dict[str, Prices]]:
    return dict(json.loads(resources.files("hcc.search").joinpath("prices", f"{target}.json").read_bytes()))
