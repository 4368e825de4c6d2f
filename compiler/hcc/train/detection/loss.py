"""The loss of a detector, in JAX. The background's score is always zero, so the network has no row for it."""

from typing import Any

import jax
import jax.numpy as jnp

from hcc.train.detection.batches import Batch
from hcc.train.signals.convolutions.descent import activations, output_matrix
from hcc.train.signals.convolutions.weights import Weights

_NEVER = -1e4  # a logit
_MEAN_ALARMS = 2  # the weight of all hops' false alarms, beside that of each stretch's worst
_TEACHING = 3


def detection_loss(networks: list[Weights], batch: Batch) -> tuple[Any, Any]:
    """Also gives the last network's worst false alarm in each stretch. That network teaches the others."""
    *students, teacher = (_log_probabilities(own, batch) for own in networks)
    loss, alarms = _own_loss(teacher, batch)
    taught = jax.lax.stop_gradient(jnp.exp(teacher))
    for student in students:
        loss += _own_loss(student, batch)[0] - _TEACHING * (taught * student).sum(axis=0).mean()
    return loss, alarms


def _log_probabilities(weights: Weights, batch: Batch) -> Any:
    """The background and then the classes × hops × stretches."""
    scores = jnp.tensordot(output_matrix(weights), activations(weights, batch.taps, batch.delays), 1)
    scores = batch.averaging @ scores + weights.last_biases[:, None, None]
    return jax.nn.log_softmax(jnp.concatenate([jnp.zeros_like(scores[:1]), scores]), axis=0)


def _own_loss(log_probabilities: Any, batch: Batch) -> tuple[Any, Any]:
    """An answer comes from a peak, so an event's best hop and a stretch's worst count most (Sun and others, 2016)."""
    background, classes = log_probabilities[:1], log_probabilities[1:]
    counts = batch.required.sum(axis=1)
    means = (classes * batch.required).sum(axis=1) / jnp.maximum(counts, 1)
    peaks = jnp.where(batch.required > 0, classes, _NEVER).max(axis=1)
    misses = -jnp.where(counts > 0, (means + peaks) / 2, 0).sum(axis=0)

    permitted = jnp.concatenate([background, jnp.where(batch.allowed > 0, classes, _NEVER)])
    alarms = -jax.nn.logsumexp(permitted, axis=0)
    worst = alarms.max(axis=0)
    return (misses + batch.alarm_weight * (worst + _MEAN_ALARMS * alarms.mean(axis=0))).mean(), worst
