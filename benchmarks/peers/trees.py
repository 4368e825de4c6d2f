"""Fit decision trees and forests, with the settings that do best on validation rows."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.peers.letter import best_on_validation, letter

_FORESTS = list(product((RandomForestClassifier, ExtraTreesClassifier), (4, 8, 12)))


@dataclass(frozen=True)
class _Majority:
    """The converters count votes, where scikit-learn averages probabilities."""

    forest: object

    def predict(self, X):
        votes = np.array([tree.predict(X) for tree in self.forest.estimators_], int)
        return np.eye(self.forest.n_classes_, dtype=np.int8)[votes].sum(axis=0).argmax(axis=1)


def tuned_tree(leaves=None):
    def fit(criterion, X, y):
        return DecisionTreeClassifier(criterion=criterion, max_leaf_nodes=leaves, random_state=0).fit(X, y)

    return fit(best_on_validation(("gini", "entropy"), fit), *letter().train)


def forest_setting(leaves, counts):
    """The best way to share `leaves` among trees. With `leaves` None, the trees grow in full."""
    return best_on_validation(
        product(counts, _FORESTS), lambda setting, *rows: _Majority(forest(setting, leaves, rows))
    )


def forest(setting, leaves, rows=None):
    count, (kind, features) = setting
    options = {"criterion": "entropy", "max_features": features, "bootstrap": False, "random_state": 0}
    return kind(count, max_leaf_nodes=leaves and leaves // count, **options).fit(*rows or letter().train)
