"""Make a student smaller while changing its answers as little as possible. `inputs` has one column a sample."""

from dataclasses import replace

import numpy as np

from hcc.fitting.student import Student, softmax
from hcc.ir.arrays import Floats


def prune_units(student: Student, units: int, inputs: Floats, position: int = -2) -> Student:
    """Optimal Brain Surgeon (Hassibi and Stork, 1993) on hidden units: drop one, and refit the next layer; repeat.

    `position` counts the layers from the end, where the output layer is -1.
    """
    layers = list(student.layers)
    hidden, following = layers[position], layers[position + 1].astype(np.float64)
    if units >= len(hidden):
        return student
    *seen, outputs = student.activations(inputs)
    responses = seen[position + 1]
    uncertainty = 1.02 - softmax(outputs).max(axis=0)  # an error matters most near a boundary
    moments = ((responses * uncertainty) @ responses.T).astype(np.float64)
    inverse = np.linalg.inv(moments + 1e-5 * moments.diagonal().mean() * np.eye(len(moments)))
    if position == -2:  # what all classes share decides nothing
        following -= following.mean(axis=0)
    kept = np.ones(len(hidden) + 1, dtype=bool)
    for _ in range(len(hidden) - units):
        left = np.flatnonzero(kept[:-1])
        unit = left[np.argmin(np.square(following[:, left]).sum(axis=0) / inverse[left, left])]
        update = inverse[unit] / inverse[unit, unit]
        following -= np.outer(following[:, unit], update)
        inverse -= np.outer(inverse[:, unit], update)
        kept[unit] = False
    layers[position] = hidden[kept[:-1]]
    layers[position + 1] = following[:, kept]
    return student.with_layers(*layers)


def reduce_rank(student: Student, rank: int, inputs: Floats) -> Student:
    """Low-rank factorization of the first layer, by PCA of its scores: adds a projection, or narrows the one there."""
    if student.projected and len(student.layers[0]) <= rank:
        return student
    layer, *rest = student.unprojected().layers
    weights = layer[:, :-1].astype(np.float64)
    mean = inputs.mean(axis=1)
    # The scores' principal axes, without their covariance matrix, which is large if there are many classes.
    input_variances, input_axes = np.linalg.eigh(np.atleast_2d(np.cov(inputs, bias=True)))
    axes, deviations, _ = np.linalg.svd(weights @ (input_axes * np.sqrt(np.abs(input_variances))), full_matrices=False)
    variances = np.maximum(deviations[:rank] ** 2, 1e-6)
    axes = axes[:, :rank]
    # Split each singular value between the two factors, so that one quantization step suits a whole layer.
    strengths = variances**0.25
    projection = axes.T @ weights / strengths[:, None]
    return replace(student, relu=(False,) + (True,) * len(rest)).with_layers(
        np.column_stack([projection, -projection @ mean]),
        np.column_stack([axes * strengths, layer[:, -1] + weights @ mean]),
        *rest,
    )


def prune_outputs(student: Student, count: int, inputs: Floats) -> Student:
    """Drop the hyperplanes that add least to their classes' probabilities, a few at a time, keeping one a class."""
    while len(student.output_classes) > count:
        probabilities = softmax(student.outputs(inputs))
        output_classes = student.output_classes
        firsts = np.searchsorted(output_classes, np.arange(output_classes[-1] + 1))
        mass = np.add.reduceat(probabilities, firsts)[output_classes]
        saliency = (mass - (mass - probabilities) / (1.000001 - probabilities)).sum(axis=1)
        # Duplicates each look useless while the other is there, so a class loses at most one hyperplane a round.
        least_salient = np.lexsort((saliency, output_classes))[firsts][np.bincount(output_classes) > 1]
        least_salient = least_salient[np.argsort(saliency[least_salient])][: len(output_classes) - count]
        cutoff = np.sort(saliency)[(len(output_classes) - count) // 2]
        dropped = least_salient[: max(1, int(np.sum(saliency[least_salient] <= cutoff)))]
        student = replace(student, output_classes=np.delete(output_classes, dropped)).with_layers(
            *student.layers[:-1], np.delete(student.layers[-1], dropped, axis=0)
        )
    return student
