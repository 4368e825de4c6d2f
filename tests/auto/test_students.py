"""The numerical parts: gradients, pruning, rounding, and the way from a student to a model."""

import numpy as np
import pytest

from hcc.fitting.deadline import Deadline
from hcc.fitting.descent import train_student
from hcc.fitting.incremental import equalized, quantizer_for
from hcc.fitting.student import Student, random_student, softmax
from hcc.reference.floating import run_float
from hcc.train.auto.distillation_set import DistillationSet
from hcc.train.auto.export import flat_model
from hcc.train.auto.pruning import prune_outputs, prune_units, reduce_rank
from hcc.train.auto.scoring import smoothed
from hcc.train.auto.space import spaces

WIDTH, CLASSES = 6, 3
KINDS = {
    "linear": ((WIDTH, CLASSES), ()),
    "network": ((WIDTH, 8, CLASSES), (True,)),
    "deep network": ((WIDTH, 8, 8, CLASSES), (True, True)),
    "projected network": ((WIDTH, 4, 8, CLASSES), (False, True)),
    "shared hyperplanes": ((WIDTH, 3 * CLASSES), ()),
    "projected shared hyperplanes": ((WIDTH, 4, 3 * CLASSES), (False,)),
}
every_kind = pytest.mark.parametrize("kind", KINDS)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def student_of(kind, rng, width=WIDTH):
    widths, relu = KINDS[kind]
    layers = random_student((width, *widths[1:]), relu, rng).layers
    return Student(tuple(3 * layer for layer in layers), relu, np.arange(widths[-1]) * CLASSES // widths[-1])


def samples(rng, count=400):
    return rng.standard_normal((WIDTH, count), dtype=np.float32)


def class_probabilities(student, inputs, logit_mask=0):
    return (np.arange(CLASSES)[:, None] == student.output_classes) @ softmax(
        student.outputs(inputs).astype(float) + logit_mask
    )


@pytest.mark.parametrize(("kind", "masked"), [*((kind, False) for kind in KINDS), ("shared hyperplanes", True)])
def test_gradients_match_finite_differences(kind, masked, rng):
    student, inputs, targets = student_of(kind, rng), samples(rng, 30), softmax(samples(rng, 30)[:CLASSES])
    logit_mask = np.zeros((len(student.output_classes), 30), np.float32)
    logit_mask[:4, :10] = -1e4 * masked  # all of the first class, which leaves the loss, and one output of the second
    taught = targets * (class_probabilities(student, inputs, logit_mask) > 1e-12)
    gradients = student.gradients(inputs, targets, logit_mask if masked else None)
    directions = [rng.standard_normal(layer.shape) for layer in student.layers]

    def loss(distance):
        moved = student.with_layers(*(w + distance * d for w, d in zip(student.layers, directions, strict=True)))
        return -(taught * np.log(class_probabilities(moved, inputs, logit_mask))).sum()

    slope = sum((gradient * direction).sum() for gradient, direction in zip(gradients, directions, strict=True))
    assert slope == pytest.approx((loss(2e-4) - loss(-2e-4)) / 4e-4, rel=0.02)


@every_kind
@pytest.mark.parametrize("features", [WIDTH, 230])
def test_a_model_answers_as_its_student(kind, features, rng):
    raw = (rng.standard_normal((300, features)) * np.geomspace(0.01, 100, features) + 50).astype(np.float32)
    space = spaces(raw, np.arange(len(raw)) % 2, seed=0)[-1]
    inputs = space.inputs(raw, clipped=True).T
    student = student_of(kind, rng, len(inputs))
    assert (space.projection is None) == (features == WIDTH)
    assert np.allclose(space.inputs(space.features(inputs.T)), inputs.T, atol=0.01)
    answers = run_float(flat_model(equalized(student), space), raw).classes
    assert len(set(answers)) > 1
    assert (answers == student.output_classes[student.outputs(inputs).argmax(axis=0)]).all()


@pytest.mark.parametrize(("kind", "position"), [("network", -2), ("deep network", -3)])
def test_a_twin_unit_is_dropped_at_no_cost(kind, position, rng):
    student, inputs = student_of(kind, rng), samples(rng)
    student.layers[0][5] = 2 * student.layers[0][1]
    smaller = prune_units(student, 7, inputs, position)
    assert len(smaller.layers[0]) == 7
    assert np.allclose(class_probabilities(smaller, inputs), class_probabilities(student, inputs), atol=0.005)


def test_a_projection_of_the_true_rank_loses_nothing(rng):
    student, inputs = student_of("projected network", rng).unprojected(), samples(rng) + 1
    projected = reduce_rank(student, 4, inputs)
    assert projected.layers[0].shape == (4, WIDTH + 1)
    assert np.allclose(projected.outputs(inputs), student.outputs(inputs), atol=0.01)


def test_idle_hyperplanes_go_first_even_if_they_share_a_class(rng):
    student, inputs = student_of("shared hyperplanes", rng), samples(rng)
    student.layers[0][:2, -1] = -50
    assert np.array_equal(prune_outputs(student, 7, inputs).layers[0], student.layers[0][2:])
    assert prune_outputs(student, CLASSES, inputs).output_classes.tolist() == [0, 1, 2]


@every_kind
def test_rounding_in_the_loop_lands_on_the_grid_and_beats_rounding_at_once(kind, rng):
    student, inputs = equalized(student_of(kind, rng)), samples(rng, 2_000)
    targets = class_probabilities(student, inputs).astype(np.float32)
    dataset, quantizer = (
        DistillationSet(np.array(np.hsplit(inputs, 20)), np.array(np.hsplit(targets, 20))),
        quantizer_for(student, 3),
    )
    at_once, trained = (
        train_student(student, dataset.batches(rng), n, Deadline(), rate=0.03, quantizer=quantizer) for n in (0, 400)
    )
    errors = [np.abs(class_probabilities(quantized, inputs) - targets).mean() for quantized in (at_once, trained)]
    assert errors[1] < errors[0]

    model = flat_model(trained, spaces(inputs.T, targets.argmax(axis=0), seed=0)[0], quantizer)
    for layer in (stage.layer for stage in model.stages[1:]):
        assert set(np.unique(layer.weights.astype(float) / layer.grid.step)) <= set(range(-3, 4))
    assert (np.frexp(model.input.scale)[0] == 0.5).all()


def test_smoothing_takes_away_a_lucky_score_and_keeps_a_real_gap():
    scores = smoothed(np.array([0.70, 0.93, 0.90, 0.90]), np.array([0.70, 0.88, 0.89, 0.90]))
    assert scores[0] == pytest.approx(0.70)
    assert (np.diff(scores) > 0).all()
    assert scores[1:].mean() == pytest.approx(0.91)
