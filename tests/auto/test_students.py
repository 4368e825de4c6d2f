"""The numerical parts: gradients, pruning, rounding, and the way from a student to a model."""

import numpy as np
import pytest

from hcc.reference.floating import run_float
from hcc.train.auto.clock import Clock
from hcc.train.auto.descent import descend
from hcc.train.auto.export import flat_model
from hcc.train.auto.lessons import Lessons
from hcc.train.auto.pruning import with_outputs, with_rank, with_units
from hcc.train.auto.rounding import balanced, rounding_for
from hcc.train.auto.scoring import smoothed
from hcc.train.auto.space import spaces
from hcc.train.auto.student import Student, random_student, softmax

WIDTH, CLASSES = 6, 3
KINDS = {
    "linear": ((WIDTH, CLASSES), ()),
    "network": ((WIDTH, 8, CLASSES), (True,)),
    "projected network": ((WIDTH, 4, 8, CLASSES), (False, True)),
    "shared rows": ((WIDTH, 3 * CLASSES), ()),
    "projected shared rows": ((WIDTH, 4, 3 * CLASSES), (False,)),
}
every_kind = pytest.mark.parametrize("kind", KINDS)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def student_of(kind, rng, width=WIDTH):
    widths, rectified = KINDS[kind]
    layers = random_student((width, *widths[1:]), rectified, rng).layers
    return Student(tuple(3 * layer for layer in layers), rectified, np.arange(widths[-1]) * CLASSES // widths[-1])


def samples(rng, count=400):
    return rng.standard_normal((WIDTH, count), dtype=np.float32)


def class_chances(student, inputs, barred=0):
    return (np.arange(CLASSES)[:, None] == student.owners) @ softmax(student.outputs(inputs).astype(float) + barred)


@pytest.mark.parametrize(("kind", "bars"), [*((kind, False) for kind in KINDS), ("shared rows", True)])
def test_gradients_match_finite_differences(kind, bars, rng):
    student, inputs, targets = student_of(kind, rng), samples(rng, 30), softmax(samples(rng, 30)[:CLASSES])
    barred = np.zeros((len(student.owners), 30), np.float32)
    barred[:4, :10] = -1e4 * bars  # all of the first class, which then drops out of the loss, and a row of the second
    taught = targets * (class_chances(student, inputs, barred) > 1e-12)
    gradients = student.gradients(inputs, targets, barred if bars else None)
    directions = [rng.standard_normal(layer.shape) for layer in student.layers]

    def loss(distance):
        moved = student.with_layers(*(w + distance * d for w, d in zip(student.layers, directions, strict=True)))
        return -(taught * np.log(class_chances(moved, inputs, barred))).sum()

    slope = sum((gradient * direction).sum() for gradient, direction in zip(gradients, directions, strict=True))
    assert slope == pytest.approx((loss(2e-4) - loss(-2e-4)) / 4e-4, rel=0.02)


@every_kind
@pytest.mark.parametrize("features", [WIDTH, 230])
def test_a_model_answers_as_its_student(kind, features, rng):
    raw = (rng.standard_normal((300, features)) * np.geomspace(0.01, 100, features) + 50).astype(np.float32)
    space = spaces(raw, seed=0)[-1]
    inputs = space.inputs(raw).T
    student = student_of(kind, rng, len(inputs))
    assert (space.basis is None) == (features == WIDTH)
    assert np.allclose(space.inputs(space.features(inputs.T)), inputs.T, atol=0.01)
    answers = run_float(flat_model(balanced(student), space), raw).classes
    assert len(set(answers)) > 1
    assert (answers == student.owners[student.outputs(inputs).argmax(axis=0)]).all()


def test_a_twin_unit_is_dropped_at_no_cost(rng):
    student, inputs = student_of("network", rng), samples(rng)
    student.layers[0][5] = 2 * student.layers[0][1]
    smaller = with_units(student, 7, inputs)
    assert len(smaller.layers[0]) == 7
    assert np.allclose(class_chances(smaller, inputs), class_chances(student, inputs), atol=0.005)


def test_a_projection_of_the_true_rank_loses_nothing(rng):
    student, inputs = student_of("projected network", rng).unprojected(), samples(rng) + 1
    projected = with_rank(student, 4, inputs)
    assert projected.layers[0].shape == (4, WIDTH + 1)
    assert np.allclose(projected.outputs(inputs), student.outputs(inputs), atol=0.01)


def test_idle_rows_go_first_even_if_they_share_a_class(rng):
    student, inputs = student_of("shared rows", rng), samples(rng)
    student.layers[0][:2, -1] = -50
    assert np.array_equal(with_outputs(student, 7, inputs).layers[0], student.layers[0][2:])
    assert with_outputs(student, CLASSES, inputs).owners.tolist() == [0, 1, 2]


@every_kind
def test_rounding_in_the_loop_lands_on_the_grid_and_beats_rounding_at_once(kind, rng):
    student, inputs = balanced(student_of(kind, rng)), samples(rng, 2_000)
    targets = class_chances(student, inputs).astype(np.float32)
    lessons, rounding = (
        Lessons(np.array(np.hsplit(inputs, 20)), np.array(np.hsplit(targets, 20))),
        rounding_for(student, 3),
    )
    at_once, trained = (descend(student, lessons.batches(rng), n, Clock(), 0.03, 0, rounding) for n in (0, 400))
    errors = [np.abs(class_chances(rounded, inputs) - targets).mean() for rounded in (at_once, trained)]
    assert errors[1] < errors[0]

    model = flat_model(trained, spaces(inputs.T, seed=0)[0], rounding)
    grid, mix = model.grid, getattr(model.nodes[0], "mix", None)
    for table, step in (
        (model.weights, grid.weight_step),
        (mix, grid.mix_step),
        (model.projection, grid.projection_step),
    ):
        assert table is None or set(np.unique(table.astype(float) / step)) <= set(range(-3, 4))
    assert (np.frexp(model.scale)[0] == 0.5).all()


def test_smoothing_takes_away_a_lucky_score_and_keeps_a_real_gap():
    scores = smoothed(np.array([0.70, 0.93, 0.90, 0.90]), np.array([0.70, 0.88, 0.89, 0.90]))
    assert scores[0] == pytest.approx(0.70)
    assert (np.diff(scores) > 0).all()
    assert scores[1:].mean() == pytest.approx(0.91)
