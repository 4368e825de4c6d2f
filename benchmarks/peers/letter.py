"""Letter's rows, with classes as indices. Its features are whole numbers from 0 to 15, and the peers may rely on it."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from sklearn.model_selection import train_test_split

from benchmarks.training_runs import LETTER, read_set


@dataclass(frozen=True)
class Letter:
    labels: np.ndarray
    train: tuple  # (X, y), as are the rest
    fitting: tuple  # four fifths of `train`
    validation: tuple  # the other fifth
    test: tuple


@cache
def letter() -> Letter:
    sets = read_set(LETTER)
    labels = np.unique(sets[0][1])
    train, test = ((X.astype(np.float32), np.searchsorted(labels, y)) for X, y in sets)
    parts = train_test_split(*train, test_size=0.2, stratify=train[1], random_state=0)
    return Letter(labels, train, tuple(parts[::2]), tuple(parts[1::2]), test)


def best_on_validation(settings, fit):
    """The setting for which `fit(setting, X, y)` gives the most accurate model on rows that it did not see."""
    X, y = letter().validation
    return max(settings, key=lambda setting: np.mean(fit(setting, *letter().fitting).predict(X) == y))
