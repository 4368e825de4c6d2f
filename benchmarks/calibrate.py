"""Fit the cost model's prices to real links and emulated runs of random builds.

    python -m benchmarks.calibrate [--targets cortex-m4 avr] [--builds 280] [--keep DIR]

Run it after any change to the runtime's C. For each target, a regression prices the terms of hcc.search.terms. Each
variant of a kernel then gets a margin: its worst underestimate, on builds in the fit or held out from it, and a
little more.
"""

import argparse
import json
import math
import pickle
import re
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import nnls

from hcc.search import costs
from hcc.search.terms import code_terms, event_time_terms, fixed_time_terms, form_of, kernel_variant, stack_arrays
from hcc.targets import TARGETS
from tests.random_builds import FORMS, Measured, measure, random_case

PRICES = Path(costs.__file__).with_name("prices")
SAFETY = {"code": 28, "stack": 40, "time": 0.05}  # added to the worst miss
MIXED_SAFETY = {"code": 48, "stack": 40, "time": 0.16}  # for the form "any", whose builds differ far more
ONE_BLOCK = 24  # more builds of each form, with rows of 16: common in use, and rare by chance
FOLDS = 10
PULL = 0.15
FEW = 4  # a form with fewer builds of a kernel's variant takes its margin from all forms
VARIANT = re.compile(r" \(\w+\)| among others")


@dataclass
class Observation:
    build: int
    terms: Counter
    value: float


def measure_one(target_name: str, form: str, seed: int, keep: Path) -> Measured:
    path = keep / f"{target_name}-{form}-{seed}.pkl"
    if not path.exists():
        target = TARGETS[target_name]
        # A committee is charged in full, so an early exit would make its steps look cheap.
        key, rising = [seed % 2**32, *form.encode()], seed % 4 != 0
        case = random_case(key, target.kernel, form, rising, most_weights=10_000, early_exit=False, one_block=seed < 0)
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


def regress(matrix: np.ndarray, values: np.ndarray, weights: np.ndarray, prior: np.ndarray, pull: float) -> np.ndarray:
    """Least squares in which an underestimate counts for much more, with prices pulled towards the prior's."""
    present = matrix > 0
    ridge = pull * np.diag(np.sqrt((matrix**2).sum(axis=0) / np.maximum(present.sum(axis=0), 1)) + 1e-6)
    emphasis = np.ones(len(values))
    for _ in range(5):
        scale = np.sqrt(weights * emphasis)
        system, wanted = np.vstack([matrix * scale[:, None], ridge]), np.concatenate([values * scale, ridge @ prior])
        triangle = np.linalg.qr(np.column_stack([system, wanted]), mode="r")
        prices = nnls(triangle[:-1, :-1], triangle[:-1, -1], maxiter=100_000)[0]
        emphasis = np.where(matrix @ prices < values, 1, 0.03)
    return prices


def fit(builds: list[Measured], kind: str) -> dict[str, dict[str, float]]:
    """Prices for each form. Variants of a term borrow from each other, and each form from all builds."""
    found = observations(builds, kind)
    names = sorted({term for observation in found for term in observation.terms})
    matrix = np.array([[observation.terms[name] for name in names] for observation in found], dtype=float)
    values = np.array([observation.value for observation in found], dtype=float)
    if kind == "time":  # errors count in proportion
        matrix, values = matrix / values[:, None], np.ones(len(values))
    number = np.array([observation.build for observation in found])
    forms = np.array([form_of(build.shape) for build in builds])[number]
    kernels = np.array([build.shape.kernel.name for build in builds])[number]
    variants = np.array([kernel_variant(build.shape) for build in builds])[number]
    # The compiler folds away loops over one or two items, which says little about other builds.
    folded = np.array([min(*build.shape.row_lengths, build.shape.n_classes) < 3 for build in builds])[number]
    weights = np.where(folded, 0.1, 1) / np.bincount(number)[number]
    stems = [VARIANT.sub("", name) for name in names]
    by_stem = np.array([[stem == other for other in sorted(set(stems))] for stem in stems], dtype=float)

    def solve(known: np.ndarray) -> dict[str, np.ndarray]:
        coarse = by_stem @ regress(matrix @ by_stem, values, weights * known, np.zeros(by_stem.shape[1]), 1e-4)
        pooled = regress(matrix, values, weights * known, coarse, PULL)
        return {form: regress(matrix, values, weights * known * (forms == form), pooled, PULL) for form in FORMS}

    def misses(prices: dict[str, np.ndarray]) -> np.ndarray:
        estimates = sum((forms == form) * (matrix @ prices[form]) for form in FORMS)
        return values / estimates if kind == "time" else values - estimates

    prices = solve(np.ones(len(values), dtype=bool))
    worst = fitted = misses(prices)
    for fold in range(FOLDS):
        held = number % FOLDS == fold
        worst = np.where(held, np.maximum(worst, misses(solve(~held))), worst)
    result = {}
    for form in FORMS:
        own, margins = forms == form, {}
        for variant in set(variants):
            kin = kernels == kernels[variants == variant][0]
            alike = (own if (own & (variants == variant)).sum() >= FEW else True) & (variants == variant)
            usual = max(np.quantile(worst[own], 0.9), fitted[own & kin].max(initial=-np.inf))
            margins[variant] = worst[alike].max(initial=usual) + (MIXED_SAFETY if form == "any" else SAFETY)[kind]
        low, middle, high = np.quantile(list(margins.values()), [0, 0.5, 1])
        print(
            f"  {kind:5} {form:7} median miss {np.median(fitted[own]):6.2f}, margins {low:.2f} {middle:.2f} {high:.2f}"
        )
        listed = dict(zip(names, prices[form], strict=True)) | {f"{k} margin": m for k, m in margins.items()}
        result[form] = {name: math.ceil(price * 100 - 1e-6) / 100 for name, price in listed.items()}
    return result


def calibrate(name: str, builds: int, keep: Path, jobs: int) -> dict[str, dict[str, dict[str, float]]]:
    sharers = [name, *(other for other, owner in costs.SHARED_PRICES.items() if owner == name)]
    counts = {form: builds * (2 if form == "any" else 1) for form in FORMS}
    calls = [
        (sharers[seed % len(sharers)], form, seed, keep)
        for form, count in counts.items()
        for seed in range(-ONE_BLOCK, count)
    ]
    measured = Parallel(jobs)(delayed(measure_one)(*call) for call in calls)
    print(name, flush=True)
    return {kind: fit(measured, kind) for kind in SAFETY}


def main() -> None:
    owners = [name for name in TARGETS if name != "host" and name not in costs.SHARED_PRICES]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--targets", nargs="+", choices=owners, default=owners)
    parser.add_argument("--builds", type=int, default=280, help="for each target and form; twice that for `any`")
    parser.add_argument("--keep", type=Path, help="keep the measurements here, and reuse those that are there")
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (keep := arguments.keep or Path(scratch)).mkdir(exist_ok=True)
        for name in arguments.targets:
            fitted = calibrate(name, arguments.builds, keep, arguments.jobs)
            path = PRICES / f"{name}.json"
            path.write_text(json.dumps(fitted, indent=0, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
