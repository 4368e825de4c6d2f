"""Gradient descent on networks of several sizes at once, with JAX. It uses a GPU if JAX finds one.

They share each batch, and the last, which is the largest, teaches the others as it learns (online distillation).
Arrays are channels × time × examples.
"""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

# More threads gain nothing on matrices so small, and sums would round differently with the number of cores.
os.environ.setdefault("PJRT_NPROC", "1")

import jax
import jax.numpy as jnp
import optax

from hcc.train.signals.convolutions.design import Batch
from hcc.train.signals.convolutions.weights import Weights, bounded_filters, delay_matrices, on_grid

_MATRIX_RATE = 0.03
_OTHER_RATE = 0.012
_DECAY = 0.015
_LABEL_SMOOTHING = 0.05
_TEACHER_SHARE = 0.5  # of a smaller network's target
_WARM_UP = 0.03  # of a run
_COOL_DOWN = 0.7

Loss = Callable[[list[Weights], Any], tuple[Any, Any]]  # of a batch: a number, and whatever else it found


def descend(
    start: Sequence[Weights],
    draw: Callable[[], Any],
    share_done: Callable[[], float],
    loss: Loss | None = None,
    observe: Callable[[Any], None] | None = None,
) -> list[Weights]:
    """It asks before each step what share of the run has passed, and ends when that is all.

    The default `loss` is that of a classifier. `observe` is given what the loss found out about each batch.
    """
    networks = jax.tree.map(jnp.asarray, list(start))
    state = _optimizer().init(networks)
    found = None
    while (done := share_done()) < 1:
        rate = np.float32(min(done / _WARM_UP, 1, (1 - done) / _COOL_DOWN))
        if observe and found is not None:
            observe(np.asarray(found))
        batch = draw()
        networks[0].first.block_until_ready()  # or steps would queue up, unseen by a deadline
        networks, state, found = _step(loss or _loss, networks, state, batch, rate)
    return [Weights(*map(np.asarray, own)) for own in networks]


def _rounded(matrices: Any) -> Any:
    """The gradient passes straight through."""
    return matrices + jax.lax.stop_gradient(on_grid(matrices) - matrices)


def activations(weights: Weights, taps: Any, delays: Any, since_reset: Any = None) -> Any:
    """Of the last block. As products with the banded `delays`, the filters take half the time of sums of shifts."""

    def rectified(values: Any, biases: Any) -> Any:
        values = jax.nn.relu(values + biases[:, None, None])
        return values if since_reset is None else values * since_reset

    values = rectified(jnp.tensordot(_rounded(weights.first)[0], taps, 1), weights.first_biases)
    blocks = zip(bounded_filters(weights), _rounded(weights.pointwise), weights.pointwise_biases, strict=True)
    for depthwise, pointwise, biases in blocks:
        filtered = jnp.tensordot(depthwise, delays, 1) @ values
        values = rectified(values + jnp.tensordot(pointwise, filtered, 1), biases)
    return values


def output_matrix(weights: Weights) -> Any:
    return _rounded(weights.last)[0]


def scores_of(weights: Weights, batch: Batch) -> Any:
    """Examples × classes."""
    values = activations(weights, batch.taps, delay_matrices(len(batch.pooled)), batch.since_reset)
    if batch.since_reset is None:
        pooled = (values * batch.pooled).max(axis=1)
    else:
        pooled = (values * batch.pooled).sum(axis=1) / batch.pooled.sum(axis=0)
    return pooled.T @ output_matrix(weights).T + weights.last_biases


def _loss(networks: list[Weights], batch: Batch) -> Any:
    *students, teacher = (scores_of(own, batch) for own in networks)
    labels = optax.smooth_labels(batch.targets, _LABEL_SMOOTHING)
    taught = labels + _TEACHER_SHARE * (jax.lax.stop_gradient(jax.nn.softmax(teacher)) - labels)
    losses = optax.softmax_cross_entropy(teacher, labels)
    for scores in students:
        losses += optax.softmax_cross_entropy(scores, taught)
    return losses.mean(), None


def _optimizer() -> Any:
    """Muon (Jordan and others, 2024) for the convolutions' matrices, and Adam for the rest."""
    stacked = optax.contrib.MuonDimensionNumbers(reduction_axis=2, output_axis=1)
    muon = optax.contrib.scale_by_muon(weight_dimension_numbers=partial(jax.tree.map, lambda _: stacked))
    rules = {
        "matrix": optax.chain(muon, optax.add_decayed_weights(_DECAY), optax.scale(-_MATRIX_RATE)),
        "other": optax.adamw(_OTHER_RATE, weight_decay=_DECAY),
    }
    kinds = Weights(*["other"] * len(Weights._fields))._replace(first="matrix", pointwise="matrix")
    return optax.partition(rules, lambda networks: [kinds] * len(networks))


@partial(jax.jit, static_argnums=0)
def _step(loss: Loss, networks: list[Weights], state: Any, batch: Any, rate: Any) -> Any:
    gradients, found = jax.grad(loss, has_aux=True)(networks, batch)
    changes, state = _optimizer().update(gradients, state, networks)
    return jax.tree.map(lambda weights, change: weights + rate * change, networks, changes), state, found
