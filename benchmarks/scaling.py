"""CPU time and peak memory of training and compiling, at a usual size and at ten times its rows, classes or features.

python -m benchmarks.scaling [METHOD ...]

The classes are overlapping Gaussian clusters. Each figure comes from a fresh process on one core. Needs Linux.
"""

import argparse
import multiprocessing
import resource
import time

import numpy as np

from benchmarks.training_runs import print_row
from hcc import AutoClassifier, BHCDClassifier, ERHCClassifier, compile_model

METHODS = {"bhcd": BHCDClassifier, "erhc": ERHCClassifier, "auto": AutoClassifier}
SIZES = (5_000, 20, 30), (50_000, 20, 30), (5_000, 200, 30), (5_000, 20, 300)


def measure(method, rows, classes, features):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(classes, features)) * 3.5 / features**0.5
    X, X_test = (centres[np.arange(n) % classes] + rng.normal(size=(n, features)) for n in (rows, 2_000))
    start = time.process_time()
    model = METHODS[method]().fit(X, np.arange(rows) % classes)
    trained = time.process_time()
    facts = compile_model(model, budget="32KB", test=(X_test, np.arange(len(X_test)) % classes)).summary
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    return f"{trained - start:.0f}", f"{time.process_time() - trained:.1f}", f"{peak:,}", f"{facts['accuracy']:.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("methods", nargs="*", default=list(METHODS), metavar="METHOD")
    methods = parser.parse_args().methods
    print_row("Method", "Rows", "Classes", "Features", "Train, s", "Compile, s", "Peak, MB", "Accuracy", header=True)
    for method in methods:
        for size in SIZES:
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print_row(method, *(f"{count:,}" for count in size), *pool.apply(measure, [method, *size]))


if __name__ == "__main__":
    main()
