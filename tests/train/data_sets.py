"""Small generated data for the training tests."""

import numpy as np
import pandas as pd

from tests.support import LETTER


def blobs(classes=6, rows=30, features=4, spread=0.5, seed=0):
    random = np.random.default_rng(seed)
    y = np.repeat(np.arange(classes), rows)
    return random.normal(size=(classes, features))[y] + spread * random.normal(size=(len(y), features)), y


def letter(name, rows=None):
    table = pd.read_csv(LETTER / f"{name}.csv", nrows=rows)
    return table.drop(columns="label").to_numpy(float), table["label"].to_numpy(str)


def write_csv(path, X, y, **columns):
    pd.DataFrame(X).add_prefix("f").assign(label=y, **columns).to_csv(path, index=False)
    return str(path)
