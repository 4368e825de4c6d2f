"""Many classes: auto's routed models and `--beam`, under the limits that they are meant for.

    python -m benchmarks.beams --data DIR [--models DIR] [--keep DIR] [--target NAME] [SET ...]

DIR holds the sets hanzi and imclef07a, each a folder with train.csv and test.csv, gzipped or not, and perhaps
taxonomy.csv. With --models, fitted models are kept there and used again. With --keep, the C files stay there.
"""

import argparse
import tempfile
import time
from pathlib import Path

import hcc
from benchmarks.training_runs import print_row, read_set, timed_fit

EMULATED = "mean_instructions", "worst_instructions"
BUILDS = {
    ("hanzi", "auto"): [
        {"budget": "400KB", "ram": "2KB", "max_instructions": 50_000},
        {"budget": "128KB", "ram": "2KB", "max_instructions": 30_000},
    ],
    ("hanzi", "bhcd"): [{"budget": "400KB", "beam": width, "max_instructions": 120_000} for width in (4, 16)],
    ("imclef07a", "erhc"): [{"budget": "8KB"}, {"budget": "8KB", "beam": 4}, {"budget": "400KB", "beam": 4}],
}


def fitted(folder, method, models):
    """The path of the model, and what fitting it took."""
    path = models / f"{folder.name}_{method}.pkl"
    if path.exists():
        return path, "kept"
    if method == "erhc":
        model = hcc.ERHCClassifier(taxonomy=folder / "taxonomy.csv")
    else:
        model = hcc.AutoClassifier() if method == "auto" else hcc.BHCDClassifier()
    train, test = read_set(folder)
    cost = timed_fit(model, train)
    hcc.save_model(model, path, test=test)
    return path, cost


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="*", default=["hanzi", "imclef07a"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--models", type=Path)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--target", default="cortex-m4")
    arguments = parser.parse_args()
    columns = "Set", "Method", "Options", "Rank", "Beam", "Bits", "Accuracy", "Flash, B", "RAM bound, B"
    print_row(
        *columns, "Instructions: bound", "Emulated: mean", "Emulated: most", "Compiling, s", "Training", header=True
    )
    with tempfile.TemporaryDirectory() as scratch:
        models = arguments.models or Path(scratch)
        models.mkdir(parents=True, exist_ok=True)
        for (name, method), builds in BUILDS.items():
            if name not in arguments.sets:
                continue
            path, training = fitted(arguments.data / name, method, models)
            for number, options in enumerate(builds):
                start = time.perf_counter()
                build = hcc.compile_model(path, target=arguments.target, name=f"{path.stem}_{number}", **options)
                seconds, summary = time.perf_counter() - start, build.summary
                if arguments.keep:
                    build.write(arguments.keep)
                flags = " ".join(f"--{flag.replace('_', '-')} {value}" for flag, value in options.items())
                shape = (str(summary[key] or "-") for key in ("rank", "beam", "bits"))
                emulated = summary["emulated"] or {}  # there is no emulator for the host
                costs = [f"{summary[key]:,}" for key in ("flash_bytes", "ram_bytes", "worst_instructions")]
                costs += [f"{emulated[key]:,.0f}" if emulated else "-" for key in EMULATED]
                print_row(name, method, flags, *shape, f"{summary['accuracy']:.2%}", *costs, f"{seconds:.0f}", training)


if __name__ == "__main__":
    main()
