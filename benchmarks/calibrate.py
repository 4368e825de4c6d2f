"""Fit the cost model's prices to real links and emulated runs of random builds.

    python -m benchmarks.calibrate [--targets cortex-m4 avr] [--builds 200] [--keep DIR]

Run it after any change to the runtime's C. For each target and form of model, a linear programme finds the lowest
prices at which no build is underestimated. The margin on top is the worst miss on builds held out from the fit.
"""

import argparse
import json
import pickle
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import linprog

from hcc.search import costs
from hcc.search.terms import code_terms, event_time_terms, fixed_time_terms, form_of, stack_arrays
from hcc.targets import TARGETS
from tests.random_builds import FORMS, Measured, measure, random_case

PRICES = Path(costs.__file__).with_name("prices.json")
LEAST_MARGIN = {"code": 8, "stack": 8, "time": 1.02}
FOLDS = 8


@dataclass
class Observation:
    build: int
    terms: Counter
    value: float


def measure_one(target_name: str, form: str, seed: int, keep: Path) -> Measured:
    path = keep / f"{target_name}-{form}-{seed}.pkl"
    if not path.exists():
        target = TARGETS[target_name]
        case = random_case([seed, *form.encode()], target.kernel, form, rising=seed % 4 != 0, most_weights=10_000)
        path.write_bytes(pickle.dumps(measure(case, target)))
    return pickle.loads(path.read_bytes())


def observations(builds: list[Measured], kind: str) -> list[Observation]:
    found = []
    for number, build in enumerate(builds):
        shape = build.shape
        if kind == "code":
            found.append(
                Observation(number, code_terms(shape), build.flash - sum(t.size for t in shape.tables.values()))
            )
        elif kind == "stack":
            found.append(Observation(number, code_terms(shape), build.stack - stack_arrays(shape)))
        else:
            for path, time in build.slowest_by_path.items():
                terms = fixed_time_terms(shape)
                for count, event in zip(path, event_time_terms(shape), strict=True):
                    terms.update({term: count * each for term, each in event.items()})
                found.append(Observation(number, +terms, time))
    return found


def fit(found: list[Observation], kind: str) -> dict[str, float]:
    names = sorted({term for observation in found for term in observation.terms})
    matrix = np.array([[observation.terms[name] for name in names] for observation in found], dtype=float)
    values = np.array([observation.value for observation in found], dtype=float)
    builds = np.array([observation.build for observation in found])
    if kind == "time":  # errors count in proportion
        matrix, values = matrix / values[:, None], np.ones(len(values))
    weights = 1 / np.bincount(builds)[builds]

    def solve(rows: np.ndarray) -> np.ndarray:
        return linprog(weights[rows] @ matrix[rows], A_ub=-matrix[rows], b_ub=-values[rows]).x

    margin = LEAST_MARGIN[kind]
    for fold in range(FOLDS):
        known = builds % FOLDS != fold
        # A term that few builds have cannot be judged on the rest of them.
        seen = np.array([len(set(builds[known & (column > 0)])) >= 4 for column in matrix.T])
        held = ~known & ~matrix[:, ~seen].any(axis=1)
        if held.any():
            estimates = matrix[held] @ solve(known)
            margin = max(margin, (values[held] / estimates if kind == "time" else values[held] - estimates).max())
    prices = solve(np.ones(len(values), dtype=bool))
    slack = matrix @ prices * margin - 1 if kind == "time" else matrix @ prices + margin - values
    print(
        f"  {kind:5} {len(names):3} terms, margin {margin:7.2f}, median overestimate {np.median(slack):7.2f}",
        flush=True,
    )
    rounded = {name: float(np.ceil(price * 100 - 1e-6)) / 100 + 0.0 for name, price in zip(names, prices, strict=True)}
    return rounded | {"margin": float(np.ceil(margin * 100)) / 100}


def calibrate(name: str, builds: int, keep: Path, jobs: int) -> dict[str, dict[str, dict[str, float]]]:
    sharers = [name, *(other for other, owner in costs.SHARED_PRICES.items() if owner == name)]
    calls = [(sharers[seed % len(sharers)], form, seed, keep) for form in FORMS for seed in range(builds)]
    measured = Parallel(jobs)(delayed(measure_one)(*call) for call in calls)
    prices = {}
    for form in FORMS:
        print(name, form, flush=True)
        chosen = [build for build in measured if form in ("any", form_of(build.shape))]
        prices[form] = {kind: fit(observations(chosen, kind), kind) for kind in LEAST_MARGIN}
    # "any" has seen every build, so it prices whatever a narrower form has not met.
    return {form: {kind: prices["any"][kind] | own[kind] for kind in own} for form, own in prices.items()}


def main() -> None:
    owners = [name for name in TARGETS if name != "host" and name not in costs.SHARED_PRICES]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--targets", nargs="+", choices=owners, default=owners)
    parser.add_argument("--builds", type=int, default=200, help="for each target and form")
    parser.add_argument("--keep", type=Path, help="keep the measurements here, and reuse those that are there")
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (keep := arguments.keep or Path(scratch)).mkdir(exist_ok=True)
        for name in arguments.targets:
            fitted = calibrate(name, arguments.builds, keep, arguments.jobs)
            earlier = json.loads(PRICES.read_bytes()) if PRICES.exists() else {}
            PRICES.write_text(json.dumps(earlier | {name: fitted}, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
