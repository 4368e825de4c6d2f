"""Make a student smaller while changing its answers as little as possible. `inputs` has one column a sample."""

from dataclasses import replace

import numpy as np

from hcc.ir.arrays import Floats
from hcc.train.auto.student import Student, softmax


def with_units(student: Student, units: int, inputs: Floats) -> Student:
    """Drop, one at a time, the hidden unit that the others can best stand in for, and let them."""
    *front, hidden, mix = student.layers
    if units >= len(hidden):
        return student
    *_, responses, outputs = student.activations(inputs)
    doubt = 1.02 - softmax(outputs).max(axis=0)  # an error matters most near a boundary
    moments = ((responses * doubt) @ responses.T).astype(np.float64)
    inverse = np.linalg.inv(moments + 1e-5 * moments.diagonal().mean() * np.eye(len(moments)))
    mix = (mix - mix.mean(axis=0)).astype(np.float64)
    kept = np.ones(len(hidden) + 1, dtype=bool)
    for _ in range(len(hidden) - units):
        left = np.flatnonzero(kept[:-1])
        unit = left[np.argmin(np.square(mix[:, left]).sum(axis=0) / inverse[left, left])]
        stand_ins = inverse[unit] / inverse[unit, unit]
        mix -= np.outer(mix[:, unit], stand_ins)
        inverse -= np.outer(inverse[:, unit], stand_ins)
        kept[unit] = False
    return student.with_layers(*front, hidden[kept[:-1]], mix[:, kept])


def with_rank(student: Student, rank: int, inputs: Floats) -> Student:
    """Put a projection to `rank` dimensions in front, or narrow the one that is there, keeping most of the scores."""
    if student.projected and len(student.layers[0]) <= rank:
        return student
    rows, *rest = student.unprojected().layers
    weights, mean = rows[:, :-1].astype(np.float64), inputs.mean(axis=1)
    scores = weights @ (inputs - mean[:, None])
    variances, axes = np.linalg.eigh(scores @ scores.T / inputs.shape[1])
    variances, axes = np.maximum(variances[::-1][:rank], 1e-6), axes[:, ::-1][:, :rank]
    # Each factor takes half of a direction's strength, so that one rounding step suits all of its rows.
    strengths = variances**0.25
    projection = axes.T @ weights / strengths[:, None]
    return replace(student, rectified=(False,) + (True,) * len(rest)).with_layers(
        np.column_stack([projection, -projection @ mean]),
        np.column_stack([axes * strengths, rows[:, -1] + weights @ mean]),
        *rest,
    )


def with_outputs(student: Student, count: int, inputs: Floats) -> Student:
    """Drop the rows that their classes miss least, a few at a time, keeping one a class."""
    while len(student.owners) > count:
        chances, owners = softmax(student.outputs(inputs)), student.owners
        firsts = np.searchsorted(owners, np.arange(owners[-1] + 1))
        mass = np.add.reduceat(chances, firsts)[owners]
        missed = (mass - (mass - chances) / (1.000001 - chances)).sum(axis=1)
        # Twins each look useless while the other is there, so a class loses at most one row a round.
        weakest = np.lexsort((missed, owners))[firsts][np.bincount(owners) > 1]
        weakest = weakest[np.argsort(missed[weakest])][: len(owners) - count]
        bar = np.sort(missed)[(len(owners) - count) // 2]
        dropped = weakest[: max(1, int(np.sum(missed[weakest] <= bar)))]
        student = replace(student, owners=np.delete(owners, dropped)).with_layers(
            *student.layers[:-1], np.delete(student.layers[-1], dropped, axis=0)
        )
    return student
