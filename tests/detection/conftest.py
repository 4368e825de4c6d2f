import numpy as np
import pandas as pd
import pytest

from hcc.train.detection import fit
from hcc.train.signals.convolutions.weights import Size

RATE = 50
SHAPES = {
    "circle": lambda t: np.column_stack([np.sin(2 * np.pi * t), 1 - np.cos(2 * np.pi * t)]),
    "shake": lambda t: np.column_stack([np.sin(12 * np.pi * t), 0 * t]),
}


def session(seed, n_events, pressure=101_300):
    """Two axes and a barometer, with gestures between pauses that may be very short. Also its spans."""
    rng, parts, spans, at = np.random.default_rng(seed), [], [], 0
    for _ in range(n_events):
        pause = np.zeros((int(rng.choice([10, 60, 400])), 2))
        label = str(rng.choice(list(SHAPES)))
        event = SHAPES[label](np.linspace(0, 1, int(rng.integers(45, 65)))) * rng.uniform(400, 700)
        spans.append((at + len(pause), at + len(pause) + len(event), label))
        parts += [pause, event]
        at = spans[-1][1]
    motion = np.concatenate([*parts, np.zeros((100, 2))])
    samples = np.column_stack([motion, np.full(len(motion), pressure)]) + rng.normal(0, 5, (len(motion), 3))
    return np.rint(samples).astype(np.int32), spans


def write_session(path, samples, spans):
    table = pd.DataFrame(samples, columns=["x", "y", "pressure"])
    table.insert(0, "label", "idle")
    for start, end, label in spans:
        table.loc[start : end - 1, "label"] = label
    table.to_csv(path, index=False)
    return path


def train_for(patch, steps):
    patch.setattr(fit, "_SENSOR_STEPS", (steps, steps))
    patch.setattr(fit, "_SOUND_STEPS", (steps, steps))
    patch.setattr(fit, "_SENSOR_SIZES", (Size(8, 1), Size(16, 2)))
    patch.setattr(fit, "_SOUND_SIZES", (Size(8, 1),))


@pytest.fixture
def untrained(monkeypatch):
    """Networks keep their random weights, for tests of all that surrounds the descent."""
    train_for(monkeypatch, 1)
