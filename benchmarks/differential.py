"""The long differential run: random builds against the integer reference, classes and scores alike.

python -m benchmarks.differential [--models 2000] [--inputs 1000000]
"""

import argparse
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from joblib import Parallel, delayed

from hcc.errors import ParityError
from hcc.targets import TARGETS
from tests.differential import LANGUAGES, SANITIZERS, host_mismatches, target_mismatches
from tests.measured_builds import measure_detector
from tests.random_beams import random_beam_case
from tests.random_builds import forest_case, random_case
from tests.random_detectors import random_detector_case
from tests.random_learning import random_learning_case, run_lessons
from tests.random_shortlists import shortlists_case
from tests.random_tree_code import tree_code_case

HOSTS = [
    (compiler, [f"-O{level}", *checks]) for compiler in LANGUAGES for level in "0123" for checks in ([], SANITIZERS)
]
PLACES = [*HOSTS, *(target for target in TARGETS.values() if target.architecture != "host")]
TUNED = sorted({target.kernel for target in TARGETS.values() if target.kernel})


def draw(seed, target, tuned, most_weights):
    """Of every seven rounds of the places, one has beams, and one trees of thresholds."""
    if seed // len(PLACES) % 7 == 1:
        draws = tree_code_case(seed, target, 400), shortlists_case(seed, tuned), forest_case(seed)
        return draws[seed // len(PLACES) % 3]
    if seed // len(PLACES) % 7 == 6 and (case := random_beam_case(seed, tuned)).model.n_weights <= most_weights:
        return case
    return random_case(seed, tuned, most_weights=most_weights)


def run_one(seed, inputs):
    """In every seventh round, each target also takes a sequence of lessons. In another, it runs a detector."""
    place = PLACES[seed % len(PLACES)]
    with TemporaryDirectory() as folder:
        try:
            if seed // len(PLACES) % 7 == 3 and not isinstance(place, tuple):
                run_lessons(random_learning_case(seed // len(PLACES) + seed, place.kernel), place)
            if seed // len(PLACES) % 7 == 5 and not isinstance(place, tuple):
                measure_detector(random_detector_case(seed // len(PLACES) + seed, place.kernel), place)
            if isinstance(place, tuple):
                case = draw(seed, None, TUNED[seed // len(PLACES) % len(TUNED)], 20_000)
                return place[0], host_mismatches(case, Path(folder), *place, count=inputs, seed=seed)
            case = draw(seed, place, place.kernel, 1_500 if place.name == "avr" else 20_000)
            return place.name, target_mismatches(case, Path(folder), place, count=inputs, seed=seed)
        except (AssertionError, ParityError) as error:
            print(f"seed {seed}, {place}: {str(error)[:900]}", flush=True)
            return "failed", inputs


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--models", type=int, default=2000)
    parser.add_argument("--inputs", type=int, default=1_000_000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    seeds, each = (
        range(arguments.first_seed, arguments.first_seed + arguments.models),
        arguments.inputs // arguments.models,
    )
    results = Parallel(arguments.jobs)(delayed(run_one)(seed, each) for seed in seeds)
    wrong = {seed: count for seed, (_, count) in zip(seeds, results, strict=True) if count}
    print(dict(Counter(place for place, _ in results)))
    print(f"{len(seeds):,} models, {len(seeds) * each:,} inputs, {sum(wrong.values()):,} mismatches", wrong or "")
    raise SystemExit(bool(wrong))


if __name__ == "__main__":
    main()
