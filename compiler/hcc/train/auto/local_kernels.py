"""Kernel ridge regression on more rows than one system can hold, in a metric that a network has learned.

Each cell of a k-means partition has its own regression, on the rows in and around it (Bottou and Vapnik, 1992).
"""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from scipy.cluster.vq import kmeans, vq
from sklearn.metrics import euclidean_distances

from hcc.fitting.deadline import Deadline
from hcc.fitting.student import Student, softmax
from hcc.ir.arrays import Floats
from hcc.train.auto.experts import Expert, KernelRidge, kernel_ridge
from hcc.train.auto.rows import LabelledRows, one_hot

_ROWS_PER_CELL = 2_000
_OVERLAP = 3  # cells that a row serves, on average
_MAX_CELLS = 32
_NARROWING = 0.4  # gamma was chosen on about one cell's worth of rows, and denser rows want a narrower kernel
_METRIC_ROWS = 2_000
_TEMPERATURE = 4.0  # so that rows far from a boundary have gradients too


@dataclass(frozen=True, eq=False)
class LocalKernels:
    metric: Floats
    centres: Floats
    regressions: tuple[KernelRidge, ...]

    def outputs(self, inputs: Floats) -> Floats:
        points = self.metric @ inputs
        cells = vq(points.T, self.centres)[0]
        outputs = np.empty((len(self.regressions[0].coefficients), len(cells)), np.float32)
        for cell, regression in enumerate(self.regressions):
            outputs[:, cells == cell] = regression.outputs(points[:, cells == cell])
        return outputs


def local_kernels(rows: LabelledRows, network: Student, gamma: float, seed: int, deadline: Deadline) -> Expert:
    """Rows that fit one cell are too few to learn a metric from. A cell that there is no time for is left out."""
    if len(rows) <= _ROWS_PER_CELL:
        return kernel_ridge(rows, gamma)
    metric = _learned_metric(network, rows.at_most(_METRIC_ROWS))
    rows = rows.at_most(_MAX_CELLS * _ROWS_PER_CELL // _OVERLAP)
    rows = replace(rows, inputs=rows.inputs @ metric)
    count = ceil(_OVERLAP * len(rows) / _ROWS_PER_CELL)
    starts = np.random.default_rng(seed).permutation(rows.inputs)[:count]
    centres = kmeans(rows.inputs, starts, thresh=1e-2)[0].astype(np.float32)
    distances = euclidean_distances(centres, rows.inputs, squared=True)
    distances -= distances.min(axis=0)
    gamma *= (len(rows) / _ROWS_PER_CELL) ** _NARROWING
    spread = rows.inputs.var(axis=0).sum() + 1e-6
    regressions = []
    for beyond_cell in distances:
        near = rows.take(np.argsort(beyond_cell, kind="stable")[:_ROWS_PER_CELL])
        regressions.append(kernel_ridge(near, gamma * float(near.inputs.var(axis=0).sum() / spread)))
        if not deadline.left:
            break
    return LocalKernels(metric, centres[: len(regressions)], tuple(regressions))


def _learned_metric(network: Student, rows: LabelledRows) -> Floats:
    """The root of the mean outer product of the network's gradients (Trivedi et al., 2014; Radhakrishnan et al., 2024).

    It stretches the directions in which the class changes.
    """
    *seen, outputs = network.activations(rows.inputs.T)
    probabilities = softmax(outputs / _TEMPERATURE)
    products = np.zeros((rows.width, rows.width))
    for classes in np.argsort(-probabilities, axis=0)[:2]:  # the likeliest two have nearly all the gradient
        own = probabilities[classes, np.arange(len(rows))]
        slopes = own * (one_hot(classes, rows.n_classes) - probabilities)
        for position in range(len(network.layers) - 1, 0, -1):
            slopes = (network.layers[position][:, :-1].T @ slopes) * (seen[position][:-1] > 0)
        slopes = network.layers[0][:, :-1].T @ slopes
        products += slopes @ slopes.T
    variances, axes = np.linalg.eigh(products)
    stretches = np.sqrt(np.abs(variances) / (variances.mean() + 1e-30) + 1e-3)
    return np.asarray((axes * stretches) @ axes.T, dtype=np.float32)
