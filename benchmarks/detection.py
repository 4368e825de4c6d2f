"""Detectors on unbroken streams: hits, false alarms, size and time on Cortex-M0+.

    python -m benchmarks.detection --data DIR [--jobs commands go gestures] [--models DIR]

DIR holds commands/ and gestures/. A job that is named for one of the commands detects that word alone, with the other
seven as background. The figures are those of the C's own `listen`, on all the test streams; instructions are emulated.
The models are kept in --models, and one that is there already is compiled without training it again.
"""

import argparse
import io
import shutil
import tarfile
import tempfile
from pathlib import Path

from benchmarks.recordings import run_hcc
from benchmarks.training_runs import print_row

LIMITS = {"commands": ("16KB", "6KB", 10), "gestures": ("8KB", "2KB", 20)}  # flash, RAM, false alarms an hour
ONE_WORD = "10KB", "4KB", 3


def with_one_word(commands, word, folder):
    """A copy of the set in which the other commands are among the background's words."""
    folder.mkdir(exist_ok=True)
    shutil.copyfile(commands / "about.json", folder / "about.json")
    for part in "train", "test":
        background = f"background-{part}"
        shutil.copyfile(commands / f"{background}.tar", folder / f"{background}.tar")
        with (
            tarfile.open(commands / f"{part}.tar") as clips,
            tarfile.open(folder / f"{part}.tar", "w") as events,
            tarfile.open(folder / f"{background}.tar", "a") as others,
        ):
            for member in filter(tarfile.TarInfo.isfile, clips):
                content = io.BytesIO(clips.extractfile(member).read())
                _, label, name = member.name.split("/")
                if label != word:
                    member.name = f"{background}/words/{name.replace('_', f'_{label}')}"
                (events if label == word else others).addfile(member, content)
    return folder


def data_options(job, folder):
    """Those of training, and those of the test streams."""
    if job == "gestures":
        return (folder / "train.csv.gz", "--background-label", "idle", "--rate", 32), ("--test", folder / "test.csv.gz")
    training = folder / "train.tar", "--background", folder / "background-train.tar", "--group-pattern", "^[^_]+"
    return training, ("--test", folder / "test.tar", "--test-background", folder / "background-test.tar")


def measure(job, data, models, seed):
    folder = data / job if job in LIMITS else with_one_word(data / "commands", job, models / job)
    training, test = data_options(job, folder)
    model = models / f"{job}.pkl"
    trained = ""
    if not model.exists():
        trained = run_hcc("train", *training, *test, "--detect", "--seed", seed, "-o", model)[1]
    budget, ram, false_alarms = LIMITS.get(job, ONE_WORD)
    limits = "--budget", budget, "--ram", ram, "--false-alarms", false_alarms, "--target", "cortex-m0plus"
    built = run_hcc("compile", model, *limits, *test, "-o", models)[0]
    emulated = built["emulated"]
    busy, resting = emulated["instructions_per_sample"], emulated.get("resting_instructions_per_sample")
    print_row(
        f"{job}, {budget}, {false_alarms} an hour",
        f"{built['hit_rate']:.1%}",
        f"{built['false_alarms_per_hour']:.1f} in {built['hours']:.1f} h",
        f"{built['median_delay_seconds']:.2f} s",
        f"{built['flash_bytes']:,}",
        f"{emulated['stack_bytes'] + emulated['state_bytes']:,}",
        f"{busy * built['rate']:,.0f}; {(resting or busy) * built['rate']:,.0f}",
        trained,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--jobs", nargs="+", default=["commands", "go", "gestures"])
    parser.add_argument("--models", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    titles = "Hits", "False alarms an hour", "Delay", "Flash", "RAM", "Instructions a second; at rest", "Training"
    print_row("", *titles, header=True)
    with tempfile.TemporaryDirectory() as temporary:
        models = arguments.models or Path(temporary)
        models.mkdir(parents=True, exist_ok=True)
        for job in arguments.jobs:
            measure(job, arguments.data, models, arguments.seed)


if __name__ == "__main__":
    main()
