"""BHCD's three published models (DDAG, hybrid and BHC) on the compiled C, beside a beam and the paper's figures.

python -m benchmarks.published [--data DIR]

DIR holds a folder `malayalam`, with train.csv.gz and test.csv.gz. Without it, only Letter is run.
"""

import argparse
from pathlib import Path

from benchmarks.training_runs import LETTER, print_row, read_set, timed_fit
from hcc import BHCDClassifier, compile_model

# Pavan Kumar and Jawahar's classifiers and accuracy. The hybrid is compiled under the paper's count.
PUBLISHED = {
    "letter": {"DDAG": (325, 0.75), "hybrid": (105, 0.7323), "BHC": (25, 0.71)},
    "malayalam": {"DDAG": (6670, 0.986), "hybrid": (990, 0.986), "BHC": (115, 0.982)},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path)
    data = parser.parse_args().data
    print_row("Set", "Model", "Classifiers", "Flash bytes", "Path", "Accuracy", "Published", header=True)
    for folder in [LETTER, *([data / "malayalam"] if data else [])]:
        train, test = read_set(folder)
        model, published = BHCDClassifier(), PUBLISHED[folder.name]
        cost = timed_fit(model, train)
        limits = {
            "DDAG": {"lam": 0},
            "hybrid": {"max_classifiers": published["hybrid"][0]},
            "BHC": {"lam": 1000},
            "BHC with --beam 4": {"lam": 1000, "beam": 4},
            "400KB": {"budget": "400KB"},
        }
        for name, limit in limits.items():
            facts = compile_model(model, test=test, **limit).summary
            print_row(
                folder.name,
                name,
                f"{facts['classifiers']:,}",
                f"{facts['flash_bytes']:,}",
                f"{facts['mean_evaluations']:.1f}",
                f"{facts['accuracy']:.1%}",
                "{:,}, {:.1%}".format(*published[name]) if name in published else "",
            )
        print_row(folder.name, f"training: {cost}", *[""] * 5)


if __name__ == "__main__":
    main()
