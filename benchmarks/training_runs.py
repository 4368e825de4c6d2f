"""What the benchmarks of the two published families share."""

import resource
import time
from pathlib import Path

import numpy as np

from hcc.data.table import read_table

LETTER = Path(__file__).resolve().parents[1] / "examples" / "letter"


def read_set(folder):
    """The training rows and the test rows, each as (X, y)."""
    tables = [read_table(next(folder.glob(f"{name}.csv*"))) for name in ("train", "test")]
    return [(table.features, np.array(table.labels)) for table in tables]


def timed_fit(model, rows) -> str:
    """Fit in this process, and say what that took. Memory is the process's peak so far."""
    start = time.process_time()
    model.fit(*rows)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return f"{time.process_time() - start:.0f} CPU s, {peak >> 10:,} MB"


def print_row(*cells, header=False) -> None:
    print("| " + " | ".join(cells) + " |" + ("\n" + "|---" * len(cells) + "|" if header else ""), flush=True)
