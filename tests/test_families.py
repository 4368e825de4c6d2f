"""Awkward data, from training to C, for every family."""

import numpy as np
import pytest

import hcc
from hcc_bindings import CompiledModel

pytestmark = pytest.mark.parametrize(
    "family", [hcc.BHCDClassifier, hcc.ERHCClassifier, hcc.AutoClassifier], ids=lambda family: family.__name__
)


def built(family, X, y):
    model = family().fit(X, y)
    return model, hcc.compile_model(model, target="host")


def clusters(labels, each=8):
    classes = np.repeat(np.arange(len(labels)), each)
    rows = 10 * np.eye(len(labels))[classes] + np.random.default_rng(0).normal(size=(len(classes), len(labels)))
    return rows, np.array(labels)[classes]


def test_two_classes_and_one_feature(family):
    _, build = built(family, [[-2], [-1], [1], [2]], ["no", "no", "yes", "yes"])
    assert build.predict([[-2], [2]]).tolist() == ["no", "yes"]
    assert build.predict([[2]]).tolist() == ["yes"]
    with pytest.raises(hcc.InputError, match="feature"):
        build.predict([[1, 2]])


def test_one_class_is_refused_by_name(family):
    with pytest.raises(hcc.InputError, match="owl"):
        family().fit([[0], [1]], ["owl", "owl"])


@pytest.mark.parametrize(
    "labels",
    [[-1, 7, 300], [False, True], ["007", "7"], ['a"b', "c\\d", "*/", "??/", "é1", "x\ny", "a-b", "a_b"]],
    ids=len,
)
def test_labels_survive(family, labels):
    X, y = clusters(labels)
    model, build = built(family, X, y)
    assert build.predict(X).tolist() == model.predict(X).tolist() == y.tolist()
    compiled = CompiledModel(build.source.encode(), "model")
    assert [compiled.label(index) for index in compiled.predict(X)] == [str(label) for label in y]


def test_scaling_travels_with_the_model(family):
    rng, classes = np.random.default_rng(0), np.arange(90) % 3
    tiny = (1 + (classes == 1) + rng.normal(0, 0.05, 90)) * 1e-7
    large = 100_000 + np.where(classes == 2, 5, -5) + rng.normal(0, 0.3, 90)
    X = np.column_stack([tiny, large, np.full(90, 3.0)])
    model, build = built(family, X, classes)
    assert build.predict(X).tolist() == model.predict(X).tolist() == classes.tolist()


def test_inputs_far_out_of_range_act_as_its_ends(family):
    X = np.linspace(0, 1, 40)[:, None]
    _, build = built(family, X, X[:, 0] > 0.5)
    compiled = CompiledModel(build.source.encode(), "model")
    assert compiled.predict([[1e30], [np.inf], [-1e30], [-np.inf], [np.nan]]).tolist() == [1, 1, 0, 0, -1]
