from itertools import product

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, Normalizer
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from hcc.errors import InputError
from hcc.importers.convert import predict_labels, to_source
from hcc.model_file import load_model
from tests.importers.zoo import MODELS, blobs, scaled

skl2onnx = pytest.importorskip("skl2onnx")
pytestmark = pytest.mark.filterwarnings("ignore")

EXPORTED = {
    **{name: MODELS[name] for name in ("logistic", "linear-svc", "svc", "lda", "sgd", "network", "whitened")},
    "scalers": scaled(MinMaxScaler(), MaxAbsScaler(), LogisticRegression()),
    "select": scaled(SelectKBest(k=6), PCA(3), LogisticRegression()),
}


def export(model, features, path):
    path.write_bytes(skl2onnx.to_onnx(model, features[:1]).SerializeToString())
    return path


@pytest.mark.parametrize(
    ("name", "n_classes", "kind"),
    [*product(EXPORTED, [2, 5], [np.float32]), *product(["logistic", "network", "select"], [2, 3], [np.float64])],
)
def test_an_exported_model_keeps_every_answer(name, n_classes, kind, tmp_path):
    features, labels = blobs(n_classes)
    labels = labels if n_classes == 5 else np.unique(labels, return_inverse=True)[1] * 7 - 1
    model = clone(EXPORTED[name]).fit(features, labels)
    loaded = load_model(export(model, features.astype(kind), tmp_path / "model.ONNX"))
    assert predict_labels(loaded, features) == list(map(str, model.predict(features)))
    source = to_source(loaded, features)
    assert list(source.classes[source.original(features)]) == list(model.predict(features))


@pytest.mark.parametrize(
    ("model", "named"),
    [
        (DecisionTreeClassifier(), "TreeEnsembleClassifier"),
        (SVC(), "RBF"),
        (scaled(Normalizer(), LogisticRegression()), "Normalizer"),
    ],
)
def test_other_operators_are_refused_by_name(model, named, tmp_path):
    features, labels = blobs(2)
    with pytest.raises(InputError, match=f"{named}.*distil"):
        load_model(export(model.fit(features, labels), features.astype(np.float32), tmp_path / "model.onnx"))


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_cut_off_file(share, tmp_path):
    features, labels = blobs()
    path = export(LogisticRegression().fit(features, labels), features, tmp_path / "model.onnx")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="cut off"):
        load_model(path)
