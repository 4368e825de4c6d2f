"""`--method auto` at fixed budgets, on the compiled C, beside a network or a logistic regression of the same size.

python -m benchmarks.auto [--data DIR] [--models DIR] [--jobs N] [SET ...]

DIR holds a folder for each set, with train.csv.gz and test.csv.gz. Without it, only Letter is run.
The baseline is fitted here: whichever of scikit-learn's logistic regressions and one-hidden-layer networks is best on a
fifth of the training rows. Its weights fill the budget at one byte each; it runs in float, and pays for no code.
Models are kept in --models, and one that is there already is compiled without training it again.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from statistics import mean

from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.training_runs import LETTER, print_row, read_set
from hcc import compile_model, load_model

BUDGETS = {  # in KB
    "letter": (1, 2, 4, 8, 16, 32),
    "pendigits": (2,),
    "usps": (16,),
    "isolet": (32,),
    "imclef07a": (16,),
    "cifar100": (32,),
    "leaves": (32,),
    "frogs": (2,),
    "gas_drift": (4,),
    "malayalam": (64,),
}
LETTER_TIME_LIMITS = {  # budget in KB, and most instructions
    "cortex-m0plus": ((32, 450), (64, 1_500), (32, 400_000)),
    "cortex-m4": ((1, 3_242), (2, 8_256), (4, 12_000), (8, 1_500), (32, 1_300), (32, 2_000), (32, 3_000)),
}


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


def fit_baseline(rows, budget: int):
    """The best scikit-learn model with at most `budget` weights, refitted on all the rows, and its name."""
    X, y = rows
    features, classes = X.shape[1], len(set(y))
    units = (budget - classes) // (features + 1 + classes)
    options = [
        (f"network, {units} units", MLPClassifier((units,), alpha=alpha, learning_rate_init=0.003, random_state=0))
        for alpha in (0.001, 0.03, 1.0)
    ]
    if classes * (features + 1) <= budget:
        options += [("logistic regression", LogisticRegression(C=C, max_iter=500)) for C in (0.01, 0.1, 1.0, 10.0)]
    pipelines = [(name, make_pipeline(StandardScaler(), model)) for name, model in options]
    X_fit, X_held, y_fit, y_held = train_test_split(X, y, test_size=0.2, stratify=y, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        name, best = max(pipelines, key=lambda option: option[1].fit(X_fit, y_fit).score(X_held, y_held))
        return best.fit(X, y), name


def described(facts: dict) -> list[str]:
    model = f"{facts['family']}, {facts['bits']} bits" if facts["bits"] else facts["family"]
    return [model, f"{facts['flash_bytes']:,}", f"{facts['accuracy']:.2%}"]


def compare(name: str, folder: Path, model, cost: str) -> float:
    """Print a row for each budget, and give the last one's lead."""
    training, test = read_set(folder)
    for size in BUDGETS[name]:
        facts = compile_model(model, budget=f"{size}KB", target="cortex-m0plus").summary
        baseline, kind = fit_baseline(training, size << 10)
        accuracy = baseline.score(*test)
        lead = facts["accuracy"] - accuracy
        error = math.sqrt(max(accuracy * (1 - accuracy), 1 / len(test[1])) / len(test[1]))
        against = f"{accuracy:.1%} ({kind})", f"{100 * lead:+.1f}", f"{lead / error:+.1f}"
        print_row(name, f"{size} KB", *described(facts), *against, cost)
        cost = ""
    return lead


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="*", metavar="SET")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--models", type=Path)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    names = options.sets or (list(BUDGETS) if options.data else ["letter"])
    if unknown := set(names) - (BUDGETS.keys() if options.data else {"letter"}):
        parser.error(f"no budget or no --data for {', '.join(sorted(unknown))}")

    titles = "Set", "Budget", "Model", "Flash bytes", "Accuracy", "Baseline", "Lead", "Standard errors", "Training"
    print_row(*titles, header=True)
    leads = []
    with tempfile.TemporaryDirectory() as scratch:
        (models := options.models or Path(scratch)).mkdir(parents=True, exist_ok=True)
        for name in names:
            path, folder = models / f"{name}.pkl", LETTER if name == "letter" else options.data / name
            cost = "" if path.exists() else train(folder, path, options.jobs)
            lead = compare(name, folder, model := load_model(path), cost)
            if name != "letter":
                leads.append(lead)
                continue
            for target, limits in LETTER_TIME_LIMITS.items():
                for size, most in limits:
                    facts = compile_model(model, budget=f"{size}KB", target=target, max_instructions=most).summary
                    print_row(name, f"{size} KB, {most:,} instructions on {target}", *described(facts), *[""] * 4)
    if leads:
        print(f"\nMean lead on the {len(leads)} sets other than Letter: {100 * mean(leads):+.1f} points")


if __name__ == "__main__":
    main()
