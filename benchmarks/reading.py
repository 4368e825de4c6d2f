"""CPU time and peak memory of reading CSV files, at usual sizes, at ten times those, and past the limits.

    python -m benchmarks.reading

Each file is read in a fresh process, under a cap of 3 GB. Needs Linux.
"""

import gzip
import multiprocessing
import re
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from hcc import InputError
from hcc.data.table import read_table


def table(rows, features):
    cells = np.random.default_rng(0).normal(size=(20, features))
    lines = "".join(f"c{index},{','.join(f'{cell:.4f}' for cell in row)}\n" for index, row in enumerate(cells))
    return (f"label,{','.join(f'f{index}' for index in range(features))}\n" + lines * (rows // 20)).encode()


def measure(path):
    resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
    start = time.process_time()
    try:
        read_table(path)
        outcome = "read"
    except InputError:
        outcome = "refused"
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    return f"{outcome} | {time.process_time() - start:.1f} | {peak >> 10}"


def main():
    print("| Rows | Features | Outcome | CPU, s | Peak, MB |\n|---|---|---|---|---|")
    sizes = (100_000, 16), (1_000_000, 16), (1_000, 1_600), (1_000, 16_000), (20_000_000, 1), (20, 200_000)
    with tempfile.TemporaryDirectory() as folder:
        for rows, features in sizes:
            path = Path(folder) / "rows.csv.gz"
            path.write_bytes(gzip.compress(table(rows, features), 1))
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(f"| {rows:,} | {features:,} | {pool.apply(measure, [path])} |", flush=True)


if __name__ == "__main__":
    main()
