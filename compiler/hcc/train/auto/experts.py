"""The large models that a teacher is blended from. Each maps inputs, one column a sample, to a score for each class."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol
from warnings import catch_warnings, filterwarnings

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from hcc.ir.arrays import Floats
from hcc.train.auto.clock import Clock
from hcc.train.auto.descent import Batch, descend
from hcc.train.auto.rows import Rows, one_hot
from hcc.train.auto.student import Student, random_student

_RIDGE = 0.03
_NOISE_BANK_ROWS = 4096
_MOST_LOGISTIC_PRODUCTS, _FEWEST_ROWS_A_CLASS = 300_000_000, 10  # in one pass over the rows


class Expert(Protocol):
    def outputs(self, inputs: Floats) -> Floats: ...


def discriminant(rows: Rows, shrinkage: float) -> Student:
    """Linear discriminant analysis, with the classes' shared covariance shrunk towards a sphere."""
    masses, counts = np.bincount(rows.classes, rows.weights), np.bincount(rows.classes)
    means = np.zeros((rows.n_classes, rows.width))
    np.add.at(means, rows.classes, rows.inputs)
    means /= counts[:, None]
    residuals = rows.inputs - means[rows.classes]
    covariance = (residuals.T * rows.weights) @ residuals / masses.sum()
    covariance += (shrinkage * covariance.diagonal().mean() + 1e-4) * np.eye(rows.width)
    weights = solve(covariance, means.T, assume_a="pos").T
    biases = np.log(masses / masses.sum()) - (weights * means).sum(axis=1) / 2
    return Student((), (), np.arange(rows.n_classes)).with_layers(np.column_stack([weights, biases]))


def affords_logistic(rows: Rows) -> bool:
    return _FEWEST_ROWS_A_CLASS * rows.n_classes**2 * rows.width <= _MOST_LOGISTIC_PRODUCTS


def logistic(rows: Rows, slack: float) -> Student:
    """A logistic regression, whose C is `slack`. With few rows for each of many classes, little does better."""
    rows = rows.at_most(_MOST_LOGISTIC_PRODUCTS // (rows.n_classes * rows.width))
    with catch_warnings():
        filterwarnings("ignore", category=ConvergenceWarning)
        filterwarnings("ignore", "The number of unique classes")
        fitted = LogisticRegression(C=slack, max_iter=80).fit(rows.inputs, rows.classes, rows.weights)
    planes = np.column_stack([fitted.coef_, fitted.intercept_])
    planes = np.vstack([-planes, planes]) / 2 if len(planes) == 1 else planes
    return Student((), (), np.arange(rows.n_classes)).with_layers(planes)


@dataclass(frozen=True, eq=False)
class KernelRidge:
    centres: Floats  # multiplied by `gain`, as inputs will be
    gain: float
    coefficients: Floats

    def outputs(self, inputs: Floats) -> Floats:
        return self.coefficients @ _gaussian_kernel(self.centres, inputs * self.gain)


def kernel_ridge(rows: Rows, sharpness: float) -> KernelRidge:
    """Regress on the classes with a Gaussian kernel that falls to exp(-sharpness) between typical rows."""
    gain = (sharpness / (float(rows.inputs.var(axis=0).sum()) + 1e-6)) ** 0.5
    centres = rows.inputs * gain
    gram = _gaussian_kernel(centres, centres.T)
    np.fill_diagonal(gram, 1 + _RIDGE / np.minimum(rows.weights, 3))
    targets = one_hot(rows.classes, rows.n_classes) - np.float32(1 / rows.n_classes)
    return KernelRidge(centres, gain, cho_solve(cho_factor(gram.T, overwrite_a=True), targets.T).T)


def _gaussian_kernel(centres: Floats, inputs: Floats) -> Floats:
    exponents = centres @ inputs
    exponents -= np.square(centres).sum(axis=1, keepdims=True) / 2
    exponents -= np.square(inputs).sum(axis=0) / 2
    kernel: Floats = np.exp(np.clip(exponents, -30, 0, out=exponents), out=exponents)
    return kernel


def noisy_network(rows: Rows, hidden: tuple[int, ...], noise: float, steps: int, clock: Clock, seed: int) -> Student:
    """A rectifier network, fitted to the true classes of rows with fresh Gaussian noise on them."""
    rng = np.random.default_rng([seed, *hidden])
    student = random_student((rows.width, *hidden, rows.n_classes), (True,) * len(hidden), rng)
    return descend(student, _noisy_batches(rows, noise, rng), steps, clock, rate=0.04 / len(hidden), decay=0.06)


def _noisy_batches(rows: Rows, noise: float, rng: np.random.Generator) -> Iterator[Batch]:
    # Drawing normal numbers would take longer than the step that uses them, so they come from a bank.
    bank = noise * rng.standard_normal((min(_NOISE_BANK_ROWS, 16 * len(rows)), rows.width), dtype=np.float32)
    size = batch_size(len(rows))
    while True:
        for drawn, noises in zip(rows.draw((32, size), rng), rng.integers(len(bank), size=(32, size)), strict=True):
            yield Batch((rows.inputs[drawn] + bank[noises]).T, one_hot(rows.classes[drawn], rows.n_classes))


def batch_size(n_rows: int) -> int:
    return 256 if n_rows > 400 else 96
