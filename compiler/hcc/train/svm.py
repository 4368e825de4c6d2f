"""Fit many linear SVMs at once, by Newton's method on the squared hinge loss.

Each minimises `|w|² / 2 + sum(cost * max(0, 1 - sign * score)²)`. A *plane* is a row of weights, then the bias.
"""

import numpy as np

from hcc.ir.arrays import Bools, Floats, Ints

_MOST_STEPS = 50
_LINE_STEPS = 4
_TOLERANCE = 1e-3  # of the objective, that a step must still promise
_BIAS_LEVER = 10  # the bias rides on a constant feature this much longer than a row, so it is all but unpenalised


def fit_svms(inputs: Floats, rows: Ints, signed_costs: Floats, start: Floats | None = None) -> Floats:
    """One plane for each line of `rows`. A row's cost is negative on the negative side, and zero for padding."""
    costs = np.abs(signed_costs)
    points = np.empty((*rows.shape, inputs.shape[1] + 1))
    points[..., :-1], points[..., -1] = inputs[rows], 0
    shares = costs / costs.sum(axis=1, keepdims=True)
    centres = shares[:, None, :] @ points
    points -= centres
    levers = _BIAS_LEVER * np.sqrt(np.vecdot(shares, np.vecdot(points, points))) + 1
    points[..., -1] = levers[:, None]
    points *= np.sign(signed_costs)[..., None]

    weights: Floats
    if start is not None:
        weights = start.astype(np.float64)
        weights[:, -1] = (start[:, -1] + np.vecdot(start, centres[:, 0])) / levers
        weights = _minimise(points, costs, weights)
    elif points.shape[2] > 2 * points.shape[1]:
        weights = _minimise_in_span(points, costs)
    else:
        weights = _minimise(points, costs, np.zeros_like(points[:, 0]))
    weights[:, -1] = weights[:, -1] * levers - np.vecdot(weights, centres[:, 0])
    return weights


def fit_svm(inputs: Floats, rows: Ints, signed_costs: Floats, start: Floats | None = None) -> Floats:
    plane: Floats = fit_svms(inputs, rows[None], signed_costs[None], None if start is None else start[None])[0]
    return plane


def scores_of(planes: Floats, inputs: Floats) -> Floats:
    """One line for each input, and one column for each plane if there are several."""
    planes = planes.astype(inputs.dtype)
    scores: Floats = inputs @ planes[..., :-1].T + planes[..., -1]
    return scores


def _minimise_in_span(points: Floats, costs: Floats) -> Floats:
    """With few rows of many features, work in the rows' own span."""
    gram = points @ points.mT
    gram += 1e-9 * gram.max(axis=(1, 2), keepdims=True) * np.eye(gram.shape[1])
    coordinates = np.linalg.cholesky(gram)
    within = _minimise(coordinates, costs, np.zeros_like(costs, dtype=np.float64))
    weights: Floats = (np.linalg.solve(coordinates.mT, within[..., None]).mT @ points)[:, 0]
    return weights


def _minimise(points: Floats, costs: Floats, start: Floats) -> Floats:
    solved, open_problems, weights = start.copy(), np.arange(len(points)), start
    gaps = 1 - _times(points, weights)
    for _ in range(_MOST_STEPS):
        step = _least_squares(points, costs, (gaps > 0) & (costs > 0)) - weights
        gains, losses = _times(points, step), np.maximum(gaps, 0)
        promise = 2 * np.vecdot(costs * losses, gains) - np.vecdot(weights, step)
        objective = np.vecdot(weights, weights) / 2 + np.vecdot(costs * losses, losses)
        lengths = _step_lengths(weights, step, gaps, gains, costs)[:, None]
        weights, gaps = weights + lengths * step, gaps - lengths * gains
        solved[open_problems] = weights
        going = promise > _TOLERANCE * objective
        if not going.any():
            break
        if not going.all():
            open_problems, points, costs = open_problems[going], points[going], costs[going]
            weights, gaps = weights[going], gaps[going]
    return solved


def _least_squares(points: Floats, costs: Floats, active: Bools) -> Floats:
    """The minimum if the active rows, those inside the margin, stayed the same."""
    count = max(1, int(active.sum(axis=1).max()))
    chosen = np.arange(len(points))[:, None], np.argsort(~active, axis=1, kind="stable")[:, :count]
    roots = np.sqrt(2 * costs[chosen] * active[chosen])[..., None]
    scaled = points[chosen]
    scaled *= roots
    solution: Floats
    if count < points.shape[2]:
        solution = scaled.mT @ np.linalg.solve(scaled @ scaled.mT + np.eye(count), roots)
    else:
        solution = np.linalg.solve(scaled.mT @ scaled + np.eye(points.shape[2]), scaled.mT @ roots)
    return solution[..., 0]


def _step_lengths(weights: Floats, step: Floats, gaps: Floats, gains: Floats, costs: Floats) -> Floats:
    """Find where the slope along each step is zero, by Newton's method within a shrinking bracket."""
    along, squared = np.vecdot(weights, step), np.vecdot(step, step) + 1e-300
    pulls = 2 * costs * gains
    lengths, short, long = np.ones(len(step)), np.zeros(len(step)), np.full(len(step), np.inf)
    for _ in range(_LINE_STEPS):
        left = gaps - lengths[:, None] * gains
        active_pulls = pulls * (left > 0)
        slopes = along + lengths * squared - np.vecdot(active_pulls, left)
        short, long = np.where(slopes < 0, lengths, short), np.where(slopes < 0, long, lengths)
        guesses = lengths - slopes / (squared + np.vecdot(active_pulls, gains))
        lengths = np.where((short <= guesses) & (guesses <= long), guesses, (short + long) / 2)
    return lengths


def _times(points: Floats, weights: Floats) -> Floats:
    products: Floats = (points @ weights[..., None])[..., 0]
    return products
