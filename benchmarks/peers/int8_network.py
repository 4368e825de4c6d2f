"""The baseline: a network with int8 weights in plain C loops. It takes features that are small whole numbers."""

from pathlib import Path

import numpy as np
from jinja2 import Template

from benchmarks.peers.network import Network
from benchmarks.peers.program import Program, from_integers


def quantize(network: Network) -> Network:
    """A ReLU commutes with scaling, so each unit's scale moves to the second layer, and the C needs none."""
    (w1, w2), (b1, b2) = network.weights, network.biases
    units = np.maximum(np.abs(w1).max(axis=0) / 127, np.abs(b1) / 32767) + 1e-30
    w2 = (w2 - (w2.max(axis=1, keepdims=True) + w2.min(axis=1, keepdims=True)) / 2) * units[:, None]
    step = np.abs(w2).max() / 127
    return Network((_whole(w1 / units), _whole(w2 / step)), (_whole(b1 / units), _whole(b2 / step)))


def int8_program(quantized: Network) -> Program:
    template = Template(Path(__file__).with_name("int8_network.c.jinja").read_text())
    return from_integers(template.render(vars(quantized)), "int32_t", "classify(input)")


def _whole(values):
    return np.rint(values).astype(np.int64)
