"""Train a network with one hidden layer of ReLUs: AdamW, a cosine schedule and input noise."""

from dataclasses import dataclass

import numpy as np

from benchmarks.peers.letter import best_on_validation, letter

_BATCH, _PEAK_RATE, _DECAY_PER_NOISE = 256, 0.03, 0.1
_NOISES = 0.02, 0.07, 0.13, 0.2
_MOMENTUM, _MEMORY = 0.9, 0.99


@dataclass(frozen=True)
class Network:
    """It takes raw features: the scaling is folded into the first layer."""

    weights: tuple  # of each layer, as (inputs, outputs)
    biases: tuple

    def predict(self, X):
        hidden = np.maximum(X @ self.weights[0] + self.biases[0], 0)
        return (hidden @ self.weights[1] + self.biases[1]).argmax(axis=1)


def tuned_network(width) -> Network:
    epochs = int(np.clip(60_000 // width, 120, 700))  # wide networks settle sooner
    noise = best_on_validation(_NOISES, lambda noise, X, y: train_network(X, y, width, noise, epochs // 5))
    return train_network(*letter().train, width, noise, epochs)


def train_network(X, y, width, noise, epochs) -> Network:
    """`noise` is in standard deviations of each feature. Weight decay grows with it."""
    rng = np.random.default_rng(0)
    mean, spread = X.mean(axis=0), X.std(axis=0)
    scaled = ((X - mean) / spread).astype(np.float32)
    shapes = (X.shape[1], width), (width, y.max() + 1), (width,), (y.max() + 1,)
    parameters, (w1, w2, b1, b2) = _packed(shapes)
    gradient, (dw1, dw2, db1, db2) = _packed(shapes)
    for weights in (w1, w2):
        weights[:] = rng.normal(scale=len(weights) ** -0.5, size=weights.shape)

    first, second = np.zeros((2, len(parameters)), np.float32)
    starts, step = range(0, len(X), _BATCH), 0
    for epoch in range(epochs):
        rate = _PEAK_RATE * (1 + float(np.cos(np.pi * epoch / epochs))) / 2
        order = rng.permutation(len(X))
        rows, classes = scaled[order] + noise * rng.standard_normal(X.shape, np.float32), y[order]
        for start in starts:
            batch = rows[start : start + _BATCH]
            hidden = np.maximum(batch @ w1 + b1, 0)
            error = _softmax(hidden @ w2 + b2)
            error[np.arange(len(batch)), classes[start : start + _BATCH]] -= 1
            back = error @ w2.T
            back *= hidden > 0
            dw1[:], dw2[:], db1[:], db2[:] = batch.T @ back, hidden.T @ error, back.sum(axis=0), error.sum(axis=0)

            step += 1
            gradient += 1e-15  # or the moments of dead units decay to subnormal floats, which are slow
            first += (1 - _MOMENTUM) * (gradient - first)
            second += (1 - _MEMORY) * (gradient * gradient - second)
            parameters[: w1.size + w2.size] *= 1 - rate * noise * _DECAY_PER_NOISE
            parameters -= rate / (1 - _MOMENTUM**step) * first / (np.sqrt(second / (1 - _MEMORY**step)) + 1e-6)
    return Network((w1 / spread[:, None], w2), (b1 - mean / spread @ w1, b2))


def _packed(shapes):
    """One flat array and views of its parts, so that the optimizer takes one step for all."""
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    flat = np.zeros(ends[-1], np.float32)
    return flat, [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True)]


def _softmax(scores):
    powers = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))  # subnormal floats are slow
    return powers / powers.sum(axis=1, keepdims=True)
