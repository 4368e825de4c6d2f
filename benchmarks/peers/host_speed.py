"""Batch prediction through hcc's bindings, beside scikit-learn's linear SVC. Both are made of pairwise hyperplanes."""

import time
from dataclasses import dataclass
from timeit import repeat

import numpy as np
from sklearn.svm import SVC

from benchmarks.peers.letter import letter
from benchmarks.peers.program import NAME
from hcc import compile_model
from hcc_bindings import CompiledModel


@dataclass(frozen=True)
class Timing:
    name: str
    accuracy: float
    microseconds: float  # of CPU time a row


def host_timings(bhcd) -> tuple[Timing, Timing]:
    (X, y), rows = letter().train, letter().test[0].astype(np.float64)
    mean, spread = X.mean(axis=0), X.std(axis=0)
    svc = SVC(kernel="linear").fit((X - mean) / spread, y)
    compiled = CompiledModel(compile_model(bhcd, lam=0, target="host", name=NAME).source.encode(), NAME)
    return (
        _timed("hcc `bhcd` at λ = 0, `CompiledModel.predict`", compiled.predict, rows),
        _timed('scikit-learn `SVC(kernel="linear").predict`', svc.predict, (rows - mean) / spread),
    )


def _timed(name, predict, rows):
    seconds = min(repeat(lambda: predict(rows), timer=time.process_time, repeat=3, number=1))
    return Timing(name, float(np.mean(predict(rows) == letter().test[1])), 1e6 * seconds / len(rows))
