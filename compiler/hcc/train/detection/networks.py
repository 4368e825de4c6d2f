"""Train a detector's networks, of several sizes at once."""

from collections.abc import Sequence

import numpy as np

from hcc.errors import InputError
from hcc.ir.arrays import Floats
from hcc.train.detection.batches import Batch, Batcher
from hcc.train.detection.design import Design
from hcc.train.detection.stretches import Splicer, Stretches
from hcc.train.jobs import Runner
from hcc.train.signals.convolutions.weights import Size, Weights, random_weights

_EVENTS_A_BATCH = 28
_BACKGROUND_A_BATCH = 28
_ALARM_WEIGHTS = 0.1, 0.8  # at the start and from half way on. A network that starts with much learns to say nothing
_ACTIVITY = "Training detectors"


def trained_networks(
    design: Design, sizes: Sequence[Size], steps: int, class_weights: Floats, seed: int, runner: Runner
) -> tuple[list[Weights], int]:
    """Also the steps taken, which are fewer if the runner's time ends first."""
    try:
        from hcc.train.detection.loss import detection_loss
        from hcc.train.signals.convolutions.descent import descend
    except ImportError:
        raise InputError("Training a detector needs JAX. Run pip install 'hcc[recordings]'.") from None

    rng = np.random.default_rng(seed)
    splicer = Splicer(design, class_weights, rng)
    batcher = Batcher(design, splicer, rng)
    deadline = runner.deadline.part(1)
    taken = 0
    done = 0.0
    stretches: Stretches

    def share_done() -> float:
        nonlocal taken, done
        taken += 1
        done = min(max(taken / steps, deadline.used), 1)
        runner.progress(_ACTIVITY, done, 1)
        return done

    def draw() -> Batch:
        nonlocal stretches
        stretches = splicer.draw(_EVENTS_A_BATCH, _BACKGROUND_A_BATCH)
        return batcher.batch(stretches, float(np.interp(done, [0, 0.5], _ALARM_WEIGHTS)))

    n_inputs = design.taps * design.framing.n_outputs
    start = [random_weights(size, n_inputs, len(design.labels), rng) for size in sizes]
    networks = descend(start, draw, share_done, detection_loss, lambda alarms: splicer.learn(stretches, alarms))
    return networks, taken
