"""BHCD on every set, at budgets from the smallest model to the largest: is any exceeded, and how full are they?

python -m benchmarks.budgets [--data DIR] [--keep DIR] [--steps N] [SET ...]

DIR holds a folder for each set, with train.csv.gz and test.csv.gz. Without it, only Letter is run. Builds are in turn
portable, for Cortex-M0+ and for Cortex-M4. With --keep, each is left in a folder named SET-TARGET-BUDGET.
"""

import argparse
import re
import time
from itertools import cycle
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.training_runs import LETTER, print_row, read_set, timed_fit
from hcc import BHCDClassifier, NoFitError, ParityError, compile_model

MOST_BYTES = 400 << 10
TARGETS = None, "cortex-m0plus", "cortex-m4"


def smallest_budget(model) -> int:
    try:
        compile_model(model, budget=1)
    except NoFitError as refusal:
        return int(re.search(r"works is --budget (\d+)", str(refusal))[1])
    raise AssertionError("a model fitted one byte")


def sweep(name, model, test, steps, keep):
    """For each budget that compiles: the share of it that is taken, and the seconds."""
    best = model.candidates_.best.model
    least = smallest_budget(model)
    largest = 2 * least + best.n_weights
    for budget, target in zip(np.geomspace(least, min(largest, MOST_BYTES), steps).round(), cycle(TARGETS)):
        start = time.monotonic()
        try:
            build = compile_model(model, budget=int(budget), target=target, test=test)
        except ParityError as error:
            print(f"{name}, {budget:.0f} bytes, {target or 'portable'}: {error}")
            continue
        if "cost model" in build.summary["measured_by"]:
            raise SystemExit("This benchmark links each build. `hcc targets` says what to install.")
        if keep:
            build.write(keep / f"{name}-{target or 'portable'}-{budget:.0f}")
        yield build.summary["flash_bytes"] / budget, time.monotonic() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="*", metavar="SET")
    parser.add_argument("--data", type=Path, default=LETTER.parent)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--steps", type=int, default=20, help="budgets for each set")
    options = parser.parse_args()
    print_row("Set", "Builds", "Over budget", "Median share taken", "Slowest compile", "Training", header=True)
    for name in options.sets or sorted(path.parent.name for path in options.data.glob("*/train.csv*")):
        train, test = read_set(options.data / name)
        cost = timed_fit(model := BHCDClassifier(), train)
        shares, seconds = zip(*sweep(name, model, test, options.steps, options.keep), strict=True)
        over = sum(share > 1 for share in shares)
        print_row(name, str(len(shares)), str(over), f"{median(shares):.0%}", f"{max(seconds):.0f} s", cost)


if __name__ == "__main__":
    main()
