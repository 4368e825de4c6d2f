"""The measuring behind benchmarks/peers, on a tiny int8 network."""

import numpy as np
import pytest

from benchmarks.peers.int8_network import int8_program, quantize
from benchmarks.peers.letter import letter
from benchmarks.peers.measure import CORES, M0PLUS, answers_on_host, flash_of, measure
from benchmarks.peers.network import train_network
from benchmarks.peers.program import from_floats
from benchmarks.peers.sizing import largest_within
from tests.support import needs

pytestmark = needs("arm-none-eabi-gcc")


def tiny(width):
    return quantize(train_network(*letter().validation, width, noise=0.04, epochs=20))


def test_a_network_is_measured_on_both_cores():
    network, (X, y) = tiny(6), letter().test
    answers, program = network.predict(X.astype(np.int64)), int8_program(network)
    assert (answers_on_host(program, X) == answers).all()

    points = measure("int8 network", "6 units", program)
    weights = sum(layer.size for layer in network.weights)
    assert tuple(point.core for point in points) == CORES
    for point in points:
        assert point.accuracy == np.mean(answers == y) > 0.5
        assert weights < point.flash < weights + 600
        assert 2 * weights < point.instructions_q < point.instructions < 20 * weights


def test_a_network_is_sized_to_fill_its_budget():
    width = largest_within(1024, 4, lambda width: int8_program(tiny(width)))
    fitting, wider = (flash_of(int8_program(tiny(units)), M0PLUS) for units in (width, width + 1))
    assert fitting <= 1024 < wider


def test_code_that_answers_differently_on_the_core_is_refused():
    with pytest.raises(RuntimeError, match="answers differently"):
        measure("peer", "unportable", from_floats("", "return sizeof(void *);"), [M0PLUS])
