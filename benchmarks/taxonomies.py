"""HC, SIB-HC, ER-HC and a beam on the compiled C at 400KB, beside hiclass and a flat linear model in float.

python -m benchmarks.taxonomies --data DIR [SET ...] [--methods hc,sibhc,erhc]

DIR holds a folder for each set, with train.csv.gz, test.csv.gz and taxonomy.csv. The set `generated` needs none:
it has 1,000 leaves at depth 6, 128 features and 30,000 training rows.
"""

import argparse
from pathlib import Path

import numpy as np
from hiclass import LocalClassifierPerParentNode
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.training_runs import print_row, read_set, timed_fit
from hcc import ERHCClassifier, compile_model

SETS = ["imclef07a", "imclef07d", "diatoms", "cifar100", "generated"]
NAMES = {"hc": "HC", "sibhc": "SIB-HC", "erhc": "ER-HC"}
BEAM = 4


def generate(leaves=1_000, depth=6, features=128, rows=(30_000, 10_000)):
    """Each node's centre is a random step from its parent's, and each row a larger step from its leaf's."""
    random = np.random.default_rng(0)
    nodes = [((), leaves, np.zeros(features))]
    for left in range(depth, 0, -1):
        below = []
        for path, size, centre in nodes:
            children = size if left == 1 else min(size, max(2, round(size ** (1 / left) + random.uniform(-0.7, 0.7))))
            for index, share in enumerate(np.array_split(range(size), children)):
                below.append(((*path, f"n{index}"), len(share), centre + 0.35 * random.normal(size=features)))
        nodes = below
    labels, centres = np.array(["/".join(node[0]) for node in nodes]), np.array([node[2] for node in nodes])
    splits = [np.arange(count) % leaves for count in rows]
    return [(centres[classes] + random.normal(size=(len(classes), features)), labels[classes]) for classes in splits]


def hiclass_accuracy(model, train, test) -> float:
    """A logistic regression at each parent of the same taxonomy."""
    taxonomy, labels = model.candidates_.taxonomy, model.candidates_.labels
    lines = {label: [f"c{node}" for node in taxonomy.lineage(index)[-2::-1]] for index, label in enumerate(labels)}
    depth, label_of = max(map(len, lines.values())), {line[-1]: label for label, line in lines.items()}
    paths = np.array([lines[label] + [""] * (depth - len(lines[label])) for label in train[1]])
    peer = make_pipeline(StandardScaler(), LocalClassifierPerParentNode(LogisticRegression(max_iter=1000)))
    answers = [label_of[[step for step in path if step][-1]] for path in peer.fit(train[0], paths).predict(test[0])]
    return float(np.mean(np.array(answers) == test[1]))


def compiled_figures(model, test, **options) -> list[str]:
    facts = compile_model(model, budget="400KB", test=test, **options).summary
    return [*(f"{facts[key]:.1%}" for key in ("accuracy", "agreement", "mtc")), f"{facts['flash_bytes']:,}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--data", type=Path, default=Path())
    parser.add_argument("--methods", default=",".join(NAMES))
    options = parser.parse_args()
    print_row("Set", "Model", "Accuracy", "Agreement", "MTC", "Flash bytes", "Training", header=True)
    for name in options.sets:
        train, test = generate() if name == "generated" else read_set(options.data / name)
        taxonomy = None if name == "generated" else options.data / name / "taxonomy.csv"
        for method in options.methods.split(","):
            model = ERHCClassifier(taxonomy, method=method)
            cost = timed_fit(model, train)
            print_row(name, NAMES[method], *compiled_figures(model, test), cost)
        print_row(name, f"--beam {BEAM}", *compiled_figures(model, test, beam=BEAM), "")
        print_row(name, "hiclass", f"{hiclass_accuracy(model, train, test):.1%}", *[""] * 4)
        flat = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)).fit(*train)
        print_row(name, "flat", f"{flat.score(*test):.1%}", *[""] * 4)


if __name__ == "__main__":
    main()
