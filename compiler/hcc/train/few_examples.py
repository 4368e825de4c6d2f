"""Accuracies beside ridge classifiers, which are fitted where examples are few and a standard error is several points.

Ridge classifiers usually do gain that much over the best of the many small models, whose lead in validation is mostly
luck. A choice goes by the accuracies alone, so they must allow for that.
"""

from dataclasses import replace

from hcc.ir.candidates import RIDGE, Candidate, Candidates
from hcc.ir.confidence import standard_error

_MOST_HIDDEN_LOSS = 0.02  # of accuracy, that choosing a cheaper model than a ridge classifier may risk


def with_cautious_accuracies(candidates: Candidates) -> Candidates:
    """The others' are lowered by what two standard errors exceed that risk, unless one of them wins even so."""
    ridges = [member for member in candidates.members if member.family == RIDGE]
    if not ridges:
        return candidates
    best_ridge = max(ridges, key=lambda member: member.accuracy)
    top = max(member.accuracy for member in candidates.members if member.family != RIDGE)
    luck = max(2 * standard_error(best_ridge.accuracy, candidates.scored_rows) - _MOST_HIDDEN_LOSS, 0)
    if top - luck >= best_ridge.accuracy:
        luck = 0

    def cautious(member: Candidate) -> Candidate:
        if member.family == RIDGE:
            return _with_noise_of(best_ridge, member)
        return replace(member, accuracy=max(member.accuracy - luck, 0), estimated=member.estimated or luck > 0)

    return replace(candidates, members=tuple(map(cautious, candidates.members)))


def _with_noise_of(best: Candidate, ridge: Candidate) -> Candidate:
    """Their accuracies are one level of errors times a fixed curve, so the noise of validation is the same in all."""
    if best.held_out is None or ridge.held_out is None:
        return ridge
    return replace(ridge, held_out=replace(ridge.held_out, right_bits=best.held_out.right_bits))
