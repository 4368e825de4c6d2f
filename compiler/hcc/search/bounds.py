"""A plan's accuracy, found with few trials.

A plan is credited with the least that its candidate shows at its widths or at any wider ones, since a gain from fewer
bits is luck. So what has been measured bounds what has not.
"""

import math
from dataclasses import replace
from functools import cache

from hcc.ir.candidates import Candidate
from hcc.ir.stage import Widths
from hcc.options import GOOD_AGREEMENT, Options
from hcc.passes.quantize import uniform_widths
from hcc.search.plan import Plan
from hcc.search.planner import Planner
from hcc.search.trials import Evaluator, Trial


class AccuracyBounds:
    def __init__(self, planner: Planner, evaluator: Evaluator, options: Options) -> None:
        self._planner = planner
        self._evaluator = evaluator
        self._fixes_bits = options.bits is not None
        self._min_agreement = options.min_agreement or 0
        self._with_wider = cache(self._find_wider)

    def most(self, candidate: Candidate, widths: Widths) -> float:
        """What the trials so far leave possible. Minus infinity if it misses --min-agreement, or has needless bits."""
        if self._is_widened(widths) and self._agrees_at_8_bits(candidate):
            return -math.inf
        own = self._evaluator.known(candidate, widths)
        if own is not None and own.agreement < self._min_agreement:
            return -math.inf
        known = filter(None, (self._evaluator.known(candidate, each) for each in self._with_wider(candidate, widths)))
        return min((scores.accuracy for scores in known), default=candidate.accuracy)

    def measure_more(self, candidate: Candidate, widths: Widths) -> bool:
        """Run the next trial that could lower `most`. False if there is none."""
        needed = self._with_wider(candidate, widths)
        if self._is_widened(widths):
            needed = [uniform_widths(candidate.model, 8), *needed]
        missing = next((each for each in needed if self._evaluator.known(candidate, each) is None), None)
        if missing is not None:
            self._evaluator.scores(candidate, missing)
        return missing is not None

    def reaches(self, candidate: Candidate, widths: Widths, floor: float) -> bool:
        """Without losing a rare class to rounding, which an accuracy would hide."""
        while self.most(candidate, widths) >= floor:
            if not self.measure_more(candidate, widths):
                return not self._evaluator.scores(candidate, widths).loses_a_class
        return False

    def trial(self, plan: Plan) -> Trial:
        own, *wider = (
            self._evaluator.scores(plan.candidate, each) for each in self._with_wider(plan.candidate, plan.widths)
        )
        least = min(scores.accuracy for scores in [own, *wider])
        return Trial(plan, replace(own, accuracy=least, is_estimated=own.is_estimated or least < own.accuracy))

    def _find_wider(self, candidate: Candidate, widths: Widths) -> list[Widths]:
        """These widths, and then the choices with at least as many bits in every stage."""
        others = (each for each in self._planner.choices(candidate) if each != widths)
        return [widths, *(each for each in others if all(map(int.__ge__, each, widths)))]

    def _is_widened(self, widths: Widths) -> bool:
        return 16 in widths and not self._fixes_bits

    def _agrees_at_8_bits(self, candidate: Candidate) -> bool:
        scores = self._evaluator.known(candidate, uniform_widths(candidate.model, 8))
        if scores is None or scores.loses_a_class:
            return False
        return scores.agreement >= max(GOOD_AGREEMENT, self._min_agreement)
