"""Quantized models against their float originals."""

from dataclasses import replace

import numpy as np
import pytest

from hcc.passes.quantize import Quantizer
from hcc.reference.floating import run_float
from hcc.reference.integer import run_integer
from tests.models import KINDS, random_model, random_rows


def agreement(model, bits, calibration=None):
    quantized = Quantizer(random_rows(model, 500) if calibration is None else calibration).quantize(model, bits)
    rows = random_rows(model, 2000, seed=1)
    return np.mean(run_integer(quantized, rows).classes == run_float(model, rows).classes)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("scaling", ["shared", "mixed", "offset"])
@pytest.mark.parametrize("rank", [None, 6])
def test_more_bits_come_closer_to_float(kind, scaling, rank):
    model = random_model(5, kind, n_features=12, n_classes=9, rank=rank, scaling=scaling)
    four, eight, sixteen = (agreement(model, bits) for bits in (4, 8, 16))
    assert 0.6 < four < eight
    assert eight > 0.97
    assert sixteen > 0.995


@pytest.mark.parametrize("bits", [2, 3, 4, 5, 6, 7, 8, 16])
def test_weights_use_their_width_and_no_more(bits):
    model = random_model(1, "argmax", n_features=40)
    largest = np.abs(Quantizer(random_rows(model)).quantize(model, bits).rows.weights).max()
    assert 2 ** min(bits - 2, 10) <= largest <= 2 ** (bits - 1)


def test_biases_make_up_for_rounding_where_the_rows_lie():
    """Far from the origin, a small error in a weight is a large one in the score."""
    model = random_model(2, ("split", "ddag"), n_features=30, scaling="shared")
    centre = np.full(30, 20.0)
    moved = replace(model, offset=np.zeros(30), biases=model.biases - model.weights @ centre)
    rows = (np.random.default_rng(0).normal(size=(3000, 30)) + centre).astype("f4")
    quantized = Quantizer(rows[:1000]).quantize(moved, 8)
    assert np.mean(run_integer(quantized, rows[1000:]).classes == run_float(moved, rows[1000:]).classes) > 0.98


def test_rows_and_features_that_never_vary_do_no_harm():
    model = random_model(3, "argmax", scaling="shared")
    model.weights[0] = 0
    model.weights[:, 0] = 0
    calibration = random_rows(model, 500)
    calibration[:, 0] = 7
    assert agreement(model, 8, calibration) > 0.98
