"""Measure the cost of each runtime function on each target, for the cost model.

    python -m benchmarks.costs [--all] [--targets cortex-m4 avr] [--jobs N]

It links and emulates random builds. A linear program then finds the least costs whose sums cover every one of them.
Only functions that are new, or whose source has changed, are measured; the others keep their costs.
"""

import argparse
import json
from collections import Counter

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import linprog

from hcc.costs.functions import MEASURED, SHARED_COSTS, FunctionCost, source_hash
from hcc.costs.model import function_copies
from hcc.targets import TARGETS
from tests.measured_builds import (
    CONVOLUTION_SEEDS,
    DETECTOR_SEEDS,
    FIRST_BEAM_SEED,
    FIRST_FOREST_SEED,
    FIRST_STREAM_SEED,
    LEARNING_SEEDS,
    NETWORK_SEEDS,
    SHORTLIST_SEEDS,
    TREE_CODE_SEEDS,
    costed_case,
    measure,
)
from tests.random_builds import SMALL_SEEDS, UNKNOWN_SEEDS

DRAWS = 1000
SEEDS = *range(DRAWS), *UNKNOWN_SEEDS, *SMALL_SEEDS, *range(FIRST_STREAM_SEED, FIRST_STREAM_SEED + 480)
SEEDS += tuple(range(FIRST_FOREST_SEED, FIRST_FOREST_SEED + 250))
SEEDS += tuple(range(FIRST_BEAM_SEED, FIRST_BEAM_SEED + 300))
SEEDS += tuple(NETWORK_SEEDS)
SEEDS += tuple(CONVOLUTION_SEEDS)
SEEDS += tuple(LEARNING_SEEDS)
SEEDS += tuple(DETECTOR_SEEDS)
SEEDS += (*TREE_CODE_SEEDS, *SHORTLIST_SEEDS)
BUILDS_A_FUNCTION, BUILDS_A_COMMON_FUNCTION = 12, 120  # a function is common if a fifth of the draws use it


def choose_builds(target, stale):
    """Seeds of builds that between them use each stale function often enough."""
    used = [set(function_copies(costed_case(seed, target).program)) for seed in SEEDS]
    uses = Counter(function for functions in used for function in functions if stale(function))
    wanted = Counter({f: BUILDS_A_COMMON_FUNCTION if n > DRAWS / 5 else BUILDS_A_FUNCTION for f, n in uses.items()})
    wanted += Counter({f: BUILDS_A_FUNCTION for f in uses if f.startswith("tree_leaf")})  # forests vary more
    # Beams and convolutions have many loops, and trees as code or with missing branches many paths.
    varied = [
        f for f in uses if f in ("beam", "convolve", "blocks", "tree_shortlist", "predict_q +tree") or "missing" in f
    ]
    wanted += Counter(dict.fromkeys(varied, BUILDS_A_COMMON_FUNCTION))
    wanted += Counter({f: BUILDS_A_FUNCTION for f in uses if f == "embed_row"})  # only tables show its parts' times
    wanted += Counter({f: 3 * BUILDS_A_FUNCTION for f in uses if f == "end_hop"})  # it takes up the rest of a detector
    seeds = []
    for seed, functions in zip(SEEDS, used, strict=True):
        if functions & wanted.keys() or (seed in SMALL_SEEDS and any(map(stale, functions))):
            seeds.append(seed)
            wanted -= Counter(functions)
    return seeds, set().union(*used)


def measure_seed(seed, name):
    sharers = [name, *(other for other, owner in SHARED_COSTS.items() if owner == name)]
    target = TARGETS[sharers[seed % len(sharers)]]
    return measure(costed_case(seed, target), target)


def least_cover(observations, known):
    """Non-negative values for the terms that are not `known`, such that no observation is underestimated."""
    terms = sorted({term for each in observations for term in each.counts if term not in known})
    matrix = np.array([[each.counts.get(term, 0) for term in terms] for each in observations], dtype=float)
    needed = np.array([each.value - sum(known.get(t, 0) * n for t, n in each.counts.items()) for each in observations])
    rows, weights = matrix.any(axis=1), np.array([each.weight for each in observations])
    if not rows.any():
        return {}
    solution = linprog(weights @ matrix + 1e-9, A_ub=-matrix[rows], b_ub=-needed[rows])
    return dict(zip(terms, np.ceil(solution.x * 10 - 1e-4) / 10, strict=True))


def refresh(table, name, everything, jobs):
    def stale(function):
        return everything or name not in table.get(function, {})

    seeds, drawn = choose_builds(TARGETS[name], stale)
    builds = Parallel(jobs)(delayed(measure_seed)(seed, name) for seed in seeds)
    known = {
        (function, field): value
        for function in drawn
        if not stale(function)
        for field, value in FunctionCost(**table[function][name])._asdict().items()
    }
    found = {}
    for kind in "flash", "stack", "time":
        found |= least_cover([each for build in builds for each in build[kind]], known)
    for function in filter(stale, drawn):
        costs = {field: float(found.get((function, field), 0)) for field in FunctionCost._fields}
        entry = table.setdefault(function, {"source": source_hash(function)})
        entry[name] = {field: int(cost) if cost.is_integer() else cost for field, cost in costs.items() if cost}
    print(f"{name}: {len(seeds)} builds measured", flush=True)


def write(table):
    lines = (f"{json.dumps(function)}: {json.dumps(table[function], sort_keys=True)}" for function in sorted(table))
    MEASURED.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def main():
    owners = [name for name in TARGETS if name != "host" and name not in SHARED_COSTS]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--targets", nargs="+", choices=owners, default=owners)
    parser.add_argument("--all", action="store_true", help="measure every function again")
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    table = {f: entry for f, entry in json.loads(MEASURED.read_bytes()).items() if entry["source"] == source_hash(f)}
    for name in arguments.targets:
        refresh(table, name, arguments.all, arguments.jobs)
        write(table)


if __name__ == "__main__":
    main()
