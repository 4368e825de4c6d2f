"""Fit one fork's committee: a multinomial logistic regression that corrects the children's own margins."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from hcc.ir.arrays import Floats, Ints

_MARGIN_WEIGHT = 2.0  # where the fit starts: a score is about half a logit
_MOST_ITERATIONS = 60
_FARTHEST_SCORE = 8.0


@dataclass(frozen=True)
class Mix:
    weights: Floats
    biases: Floats
    margin_weight: float

    def picks(self, scores: Floats) -> Ints:
        totals = _responses(scores) @ self.weights.T + self.biases + self.margin_weight * scores[:, : len(self.biases)]
        picks: Ints = totals.argmax(axis=1)
        return picks


def fit_mix(scores: Floats, due: Ints, weights: Floats, children: int, looseness: float) -> Mix:
    """`scores` are the children's, then the advisers', from SVMs that had not seen the rows. `looseness` is C."""
    responses = _responses(scores)
    centre = responses.mean(axis=0)
    design = np.column_stack([responses - centre, np.ones(len(scores))])
    # Whitened by the curvature that the loss will have, the problem takes a fraction of the iterations.
    curvature = (design.T * weights) @ design / (4 * children) + np.eye(design.shape[1]) / looseness
    whitener = np.linalg.inv(np.linalg.cholesky(curvature)).T
    whitened, penalty = (design @ whitener).astype(np.float32).T.copy(), whitener.T @ whitener / looseness
    margins = np.clip(scores[:, :children], -_FARTHEST_SCORE, _FARTHEST_SCORE).T.copy()
    unit = float(np.sqrt(weights @ margins.var(axis=0) / 4 + 1))
    right, shares = (due, np.arange(len(due))), weights.astype(np.float32)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        mix, drift = parameters[:-1].reshape(children, -1), float(parameters[-1]) / unit
        totals = mix.astype(np.float32) @ whitened + (_MARGIN_WEIGHT + drift) * margins
        totals -= totals.max(axis=0)
        errors = np.exp(totals)
        sums, pulls = errors.sum(axis=0), mix @ penalty
        value = weights @ (np.log(sums) - totals[right]) + np.vdot(mix, pulls) / 2 + drift**2 / 2
        errors *= shares / sums
        errors[right] -= shares
        return float(value), np.append(errors @ whitened.T + pulls, (np.vdot(errors, margins) + drift) / unit)

    start = np.zeros(children * design.shape[1] + 1)
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _MOST_ITERATIONS, "ftol": 1e-4}).x
    mix = found[:-1].reshape(children, -1) @ whitener.T
    return Mix(
        mix[:, :-1].astype(np.float32),
        (mix[:, -1] - mix[:, :-1] @ centre).astype(np.float32),
        max(0.0, _MARGIN_WEIGHT + float(found[-1]) / unit),
    )


def _responses(scores: Floats) -> Floats:
    responses: Floats = (1 + np.tanh(scores)) / 2
    return responses
