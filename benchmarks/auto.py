"""`--method auto` at fixed budgets, on the compiled C, beside a network or a logistic regression of the same size.

python -m benchmarks.auto [--data DIR] [--models DIR] [--jobs N] [SET ...]

DIR holds a folder for each set, with train.csv.gz and test.csv.gz. Without it, only Letter is run.
Models are kept in --models, and one that is there already is compiled without training it again.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean

from benchmarks.training_runs import LETTER, print_row
from hcc import compile_model, load_model

# Budget in KB, and the baseline's accuracy there. For Letter it is a one-hidden-layer int8 network in C, counted
# without labels. For the others it is the better, on validation rows, of scikit-learn's logistic regression and such
# a network at one byte a weight, scored in float.
BASELINES = {
    "letter": {1: 0.871, 2: 0.930, 4: 0.964, 8: 0.975, 16: 0.977, 32: 0.978},
    "pendigits": {2: 0.967},
    "usps": {16: 0.936},
    "isolet": {32: 0.856},
    "imclef07a": {16: 0.847},
    "cifar100": {32: 0.597},
    "leaves": {32: 0.993},
    "frogs": {2: 0.927},
    "gas_drift": {4: 0.746},
    "malayalam": {64: 0.963},
}
MOST_INSTRUCTIONS = {"cortex-m4": 2_000, "cortex-m0plus": 4_500}  # for Letter at 32 KB


def train(folder: Path, model: Path, jobs: int) -> str:
    """Run the command, and say what it took. Time and memory are whole only with one job."""
    train_file, test_file = (next(folder.glob(f"{name}.csv*")) for name in ("train", "test"))
    command = [sys.executable, "-m", "hcc", "train", train_file, "--test", test_file, "-o", model, "--jobs", str(jobs)]
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"training on {folder} failed")
    cpu = usage.ru_utime + usage.ru_stime
    return f"{time.monotonic() - start:.0f} s, {cpu:.0f} CPU s, {usage.ru_maxrss >> 10:,} MB"


def described(facts: dict) -> list[str]:
    return [f"{facts['family']}, {facts['bits']} bits", f"{facts['flash_bytes']:,}", f"{facts['accuracy']:.2%}"]


def compare(name: str, model, cost: str) -> float:
    """Print a row for each budget, and give the last one's lead."""
    for size, baseline in BASELINES[name].items():
        facts = compile_model(model, budget=f"{size}KB", target="cortex-m0plus").summary
        lead = facts["accuracy"] - baseline
        errors = lead / math.sqrt(baseline * (1 - baseline) / facts["rows_checked"])
        print_row(
            name, f"{size} KB", *described(facts), f"{baseline:.1%}", f"{100 * lead:+.1f}", f"{errors:+.1f}", cost
        )
        cost = ""
    return lead


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="*", metavar="SET")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--models", type=Path)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    names = options.sets or (list(BASELINES) if options.data else ["letter"])
    if unknown := set(names) - (BASELINES.keys() if options.data else {"letter"}):
        parser.error(f"no baseline or no --data for {', '.join(sorted(unknown))}")

    titles = "Set", "Budget", "Model", "Flash bytes", "Accuracy", "Baseline", "Lead", "Standard errors", "Training"
    print_row(*titles, header=True)
    leads = []
    with tempfile.TemporaryDirectory() as scratch:
        (models := options.models or Path(scratch)).mkdir(parents=True, exist_ok=True)
        for name in names:
            path, folder = models / f"{name}.pkl", LETTER if name == "letter" else options.data / name
            cost = "" if path.exists() else train(folder, path, options.jobs)
            lead = compare(name, model := load_model(path), cost)
            if name != "letter":
                leads.append(lead)
                continue
            for target, most in MOST_INSTRUCTIONS.items():
                facts = compile_model(model, budget="32KB", target=target, max_instructions=most).summary
                print_row(name, f"32 KB, {most:,} instructions on {target}", *described(facts), *[""] * 4)
    if leads:
        print(f"\nMean lead on the {len(leads)} sets other than Letter: {100 * mean(leads):+.1f} points")


if __name__ == "__main__":
    main()
