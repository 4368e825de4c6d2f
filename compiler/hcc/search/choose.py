"""The rule that chooses a model: of the plans that no other displaces, the most accurate that fits.

A limit only removes plans from a set that does not depend on it. So a looser limit never gives less accuracy.
"""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from hcc.errors import InputError
from hcc.ir.candidates import Candidate, Candidates
from hcc.ir.confidence import standard_error
from hcc.options import Options
from hcc.passes.displacement import Noise
from hcc.search.limits import Limits
from hcc.search.planner import Planner
from hcc.search.ranking import Ranking
from hcc.search.refusal import RefusalError, refuse, refuse_for_accuracy, refuse_for_agreement
from hcc.search.trials import Evaluator, Trial

_PLANS_TO_TRY = 5  # for advice on --min-agreement


@dataclass(frozen=True)
class Choice:
    trial: Trial
    reason: str


class Chooser:
    """`options` give all but the limits' values, which `choose` takes."""

    def __init__(self, candidates: Candidates, planner: Planner, evaluator: Evaluator, options: Options) -> None:
        self.candidates = candidates
        self._planner = planner
        self._evaluator = evaluator
        self._options = options
        self._noise = Noise(candidates, evaluator.float_classes, evaluator.truth, options.with_margins)

    def choose(self, limits: Limits) -> Choice:
        if self._options.lam is not None:
            return self._choose(self._at_lam, limits)
        if not self._at_lam.members:
            return self._choose(self.eligible, limits)
        # The estimator's own λ is a preference, which gives way to the limits, but to no more accurate model.
        choices = []
        for ranking in self._at_lam, self._below_lam:
            with suppress(RefusalError):
                choices.append(self._choose(ranking, limits))
            if choices and (self._options.min_accuracy is not None or choices[0].trial.accuracy >= self._lam_accuracy):
                break
        return max(choices, key=lambda choice: choice.trial.accuracy, default=None) or self._choose(
            self.eligible, limits
        )

    def ranking(self, members: Iterable[Candidate], scope: str = "") -> Ranking:
        return Ranking(list(members), self._planner, self._evaluator, self._noise, self._options, scope)

    @cached_property
    def eligible(self) -> Ranking:
        """The candidates that the extras allow."""
        members = list(self.candidates.members)
        scope = ""
        for extra in self._options.extra_kinds:
            members, words = extra.eligible(self.candidates, members)
            scope += words
        return self.ranking(members, scope)

    @cached_property
    def _at_lam(self) -> Ranking:
        lam = self.candidates.lam if self._options.lam is None else self._options.lam
        if lam is None:
            return self.ranking(())
        matching = [member for member in self.eligible.members if member.has_lam(lam)]
        if not matching and self._options.lam is not None:
            raise InputError(
                f"This model ({self.candidates.method}) has no candidate for λ = {lam:g}. "
                "Leave --lambda out, or train with --method bhcd or erhc."
            )
        return self.ranking(matching, f" at λ = {lam:g}")

    @cached_property
    def _lam_accuracy(self) -> float:
        """With no limit."""
        trial = self._at_lam.best(Limits(Options(target=self._options.target)))
        return math.inf if trial is None else trial.accuracy

    @cached_property
    def _below_lam(self) -> Ranking:
        others = set(self.eligible.members) - set(self._at_lam.members)
        below = (each for each in self.eligible.members if each in others and each.accuracy <= self._lam_accuracy)
        return self.ranking(below, self.eligible.scope)

    def _choose(self, ranking: Ranking, limits: Limits) -> Choice:
        options = self._options
        among = f"{len(ranking.members):,} candidates{ranking.scope}"
        if options.min_accuracy is not None:
            least = options.min_accuracy / options.answered_share  # an unknown answer is wrong
            reason = f"the smallest of {among} that reaches --min-accuracy on validation rows"
            return Choice(self._smallest_reaching(ranking, limits, least), reason)
        if self.candidates.has_one_class:
            return Choice(self._watching_most(ranking, limits), f"of {among}, the one that watches most features")
        best = ranking.best(limits)
        if best is None:
            raise self._refusal(ranking, limits)
        if len(ranking.members) == 1:
            return Choice(best, f"the only candidate{ranking.scope}")
        reason = f"of {among}, the most accurate on validation rows that fits and has no much cheaper equal"
        return Choice(best, reason)

    def _refusal(self, ranking: Ranking, limits: Limits) -> RefusalError:
        prunes = self._options.min_accuracy is None and not self.candidates.has_one_class
        is_left = ranking.is_left if prunes else lambda _: True
        if self._options.min_agreement:
            fitting = (plan for plan in ranking.plans() if limits.may_fit(plan))
            by_promise = sorted(fitting, key=self._evaluator.accuracy_estimate, reverse=True)
            if promising := list(islice(filter(is_left, by_promise), _PLANS_TO_TRY)):
                return refuse_for_agreement(map(self._evaluator.evaluate, promising), self._options)
        return refuse(ranking.plans(), is_left, limits)

    def _watching_most(self, ranking: Ranking, limits: Limits) -> Trial:
        for member in sorted(ranking.members, key=lambda member: -member.model.input.n_outputs):
            if plan := next(self._planner.fitting(member, self._planner.choices(member)[0], limits), None):
                return self._evaluator.evaluate(plan)
        raise self._refusal(ranking, limits)

    def _smallest_reaching(self, ranking: Ranking, limits: Limits, least: float) -> Trial:
        if not self.candidates.scored_rows:
            raise InputError("--min-accuracy is judged on labelled rows. Pass --data FILE with labels.")
        # Each at its smallest kernel, unless only a faster one keeps within the limits.
        plans = [
            plan if limits.may_fit(plan) else next(self._planner.fitting(member, plan.widths, limits), None)
            for member in ranking.members
            if member.accuracy >= least
            for plan in ranking.uniform_plans(member)
        ]
        by_size = sorted(filter(None, plans), key=lambda plan: plan.cost.flash)
        reaching = {plan.candidate for plan in by_size}
        for plan in by_size:
            if self._evaluator.accuracy_estimate(plan) < least or self._has_poor_confidence(plan.candidate, reaching):
                continue
            trial = self._evaluator.evaluate(plan)
            if trial.accuracy >= least and trial.agreement >= (self._options.min_agreement or 0):
                return trial
        best = ranking.best(limits, prunes=False)
        if best is None:
            raise self._refusal(ranking, limits)
        if best.accuracy < least:
            raise refuse_for_accuracy(best, self._options)
        return best

    def _has_poor_confidence(self, candidate: Candidate, others: Iterable[Candidate]) -> bool:
        """Beside the others within a standard error of it, if an extra needs its margins."""
        error = standard_error(candidate.accuracy, self.candidates.scored_rows)
        close = (other for other in others if abs(other.accuracy - candidate.accuracy) <= error)
        return any(self._noise.has_worse_confidence(candidate, other) for other in close)
