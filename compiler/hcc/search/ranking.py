"""The plans of some candidates, and which of them another displaces. No limit changes either."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from hcc.ir.candidates import Candidate
from hcc.ir.stage import Widths
from hcc.options import Options
from hcc.passes.displacement import Noise, is_displaced_by
from hcc.passes.quantize import uniform_widths
from hcc.search.bounds import AccuracyBounds
from hcc.search.limits import Limits
from hcc.search.plan import Plan
from hcc.search.planner import Planner, weight_bytes
from hcc.search.trials import Evaluator, Trial

_LARGE_FAMILY = 100  # candidates
_SIZE_RATIO = 1.04  # between those of a large family that are tried with few bits


class Ranking:
    def __init__(
        self,
        members: Sequence[Candidate],
        planner: Planner,
        evaluator: Evaluator,
        noise: Noise,
        options: Options,
        scope: str,
    ) -> None:
        self.scope = scope  # words for which candidates these are
        self.members = sorted(members, key=lambda member: member.model.n_weights)
        self._planner = planner
        self._evaluator = evaluator
        self._noise = noise
        self._options = options
        self._bounds = AccuracyBounds(planner, evaluator, options)
        self._architecture = Limits(options)
        self._spaced = _spaced_by_size(self.members)
        self._rivals = list(self.members)  # the latest to displace a plan comes first, since it may displace the next
        self.choices = cache(self._choices)

    def best(self, limits: Limits, *, prunes: bool = True) -> Trial | None:
        """The most accurate plan that may fit and is not displaced, by branch and bound.

        Among equals it has the fewest weights, and then the most bits.
        """
        choices = [(member, widths) for member in self.members for widths in self._with_16_bits(member)]
        queue = [(-member.accuracy, place) for place, (member, _) in enumerate(choices)]
        heapq.heapify(queue)
        while queue:
            negated, place = heapq.heappop(queue)
            candidate, widths = choices[place]
            bound = self._bounds.most(candidate, widths)
            if bound == -math.inf:
                continue
            if bound == -negated:
                plans = self._planner.fitting(candidate, widths, limits)
                plan = next((plan for plan in plans if not (prunes and self.is_displaced(plan, bound))), None)
                if plan is None:
                    continue
                if not self._bounds.measure_more(candidate, widths):
                    return self.trial(plan)
            heapq.heappush(queue, (-bound, place))
        return None

    def plans(self) -> Iterator[Plan]:
        for member in self.members:
            for widths in self.choices(member):
                yield from self._planner.all_plans(member, widths)

    def uniform_plans(self, candidate: Candidate) -> list[Plan]:
        """The smallest plan at each width that all its stages share, the widest first."""
        uniform = (widths for widths in self.choices(candidate) if len(set(widths) - {0}) <= 1)
        return [self._planner.plans(candidate, widths)[0] for widths in uniform]

    def trial(self, plan: Plan) -> Trial:
        return self._bounds.trial(plan)

    def is_left(self, plan: Plan) -> bool:
        """After pruning."""
        return not self.is_displaced(plan, self.trial(plan).accuracy)

    def is_displaced(self, plan: Plan, accuracy: float) -> bool:
        """If it is at some accuracy, it is at any lower one."""
        for position, rival in enumerate(self._rivals):
            if rival is not plan.candidate and self._displaces(rival, plan, accuracy):
                self._rivals.insert(0, self._rivals.pop(position))
                return True
        return self._is_displaced_by_fewer_bits(plan, accuracy)

    def _is_displaced_by_fewer_bits(self, plan: Plan, accuracy: float) -> bool:
        """Odd widths have slow kernels. A build with 8 bits in every stage stays, since it is the candidate itself."""
        candidate = plan.candidate
        own = self._evaluator.known(candidate, plan.widths)
        if own is None or min(filter(None, plan.widths), default=8) >= 8:
            return False
        for widths in self.choices(candidate):
            if weight_bytes(candidate, widths) >= weight_bytes(candidate, plan.widths):
                continue
            # A fast kernel takes more RAM, but where that binds, the small one gives the same answers.
            costs = [other.cost for other in self._planner.plans(candidate, widths)]
            halves = any(cost.flash <= plan.cost.flash and 2 * cost.time <= plan.cost.time for cost in costs)
            if halves and any(is_displaced_by(plan.cost, cost, rival_is_better=True) for cost in costs):
                error = self._noise.error_between(own.right, self._evaluator.scores(candidate, widths).right)
                if self._bounds.reaches(candidate, widths, accuracy - error):
                    return True
        return False

    def _displaces(self, rival: Candidate, plan: Plan, accuracy: float) -> bool:
        candidate = plan.candidate
        small_enough = [widths for widths in self.choices(rival) if weight_bytes(rival, widths) < plan.cost.flash]
        floor = self._noise.least_equal(rival, candidate, accuracy) if small_enough else math.inf
        if rival.accuracy < floor:
            return False
        is_better = self._noise.has_worse_confidence(candidate, rival)
        usual = self._planner.usual_plan(rival)
        is_dearer = is_displaced_by(self._planner.usual_plan(candidate).cost, usual.cost, is_better)
        if is_dearer and self._bounds.reaches(rival, usual.widths, floor):
            # It is displaced as it is usually built, and must not win by a slower kernel or by fewer bits.
            is_better = True
            floor = min(floor, 0)

        def is_cheaper(other: Plan) -> bool:
            if self._options.max_classifiers is not None and other.classifiers > plan.classifiers:
                return False
            return is_displaced_by(plan.cost, other.cost, is_better) and self._architecture.fits_architecture(other)

        return any(
            self._bounds.most(rival, widths) >= floor
            and any(map(is_cheaper, self._planner.all_plans(rival, widths)))
            and self._bounds.reaches(rival, widths, floor)
            for widths in small_enough
        )

    def _choices(self, candidate: Candidate) -> list[Widths]:
        """Where many trials would disappoint, a large family offers only the best of each size."""
        options = self._options
        choices = self._planner.choices(candidate)
        if candidate in self._spaced:
            return choices
        return [] if options.min_agreement or (options.bits or 8) < 8 else choices[:1]

    def _with_16_bits(self, candidate: Candidate) -> list[Widths]:
        choices = self.choices(candidate)
        if self._options.bits or not choices or not any(choices[0]):
            return choices
        return [uniform_widths(candidate.model, 16), *choices]


def _spaced_by_size(members: Sequence[Candidate]) -> set[Candidate]:
    """All of a small family. Of a large one, the first and the most accurate of each size. `members` ascend in size."""
    families = defaultdict(list)
    for member in members:
        families[member.family].append(member)
    spaced = set()
    for family in families.values():
        if len(family) <= _LARGE_FAMILY:
            spaced.update(family)
            continue
        ascending = sorted(family, key=lambda member: (member.accuracy, -member.model.n_weights))
        by_size = {_size_of(member): member for member in ascending}
        spaced.update([family[0], *by_size.values()])
    return spaced


def _size_of(member: Candidate) -> object:
    """Each beam stands alone, since those of nearly one size differ much in time."""
    return member if "beam" in member.model.facts else int(math.log(member.model.n_weights + 1, _SIZE_RATIO))
