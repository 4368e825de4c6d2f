"""`hcc train` on a table: split it, tell the user how it was read, and fit."""

from collections import Counter
from dataclasses import replace

from hcc.cli.console import note, progress_bars, warn
from hcc.cli.train_job import TrainJob
from hcc.data.dataset import read_table_data
from hcc.data.parts import Parts
from hcc.data.schema import Table
from hcc.ir.recordings import Recordings
from hcc.train.estimator import HierarchicalClassifier
from hcc.train.tables import fit_table, has_groups_to_hold_out, hold_out, rows_to_keep


def train_on_table(job: TrainJob, model: HierarchicalClassifier) -> None:
    tables = read_table_data(job.data, job.options)
    splits = split_table(tables, job.seed, has_named_group=job.options.group is not None)
    job.check_labels(splits.training.labels or ())
    job.name_suspects(tables)
    with progress_bars() as progress:
        fit_table(model, splits.training, splits.validation, replace(job.runner, progress=progress))
    kept = rows_to_keep(splits.test, job.seed) if splits.test and job.keeps_rows else None
    size = f"{len(splits.training.features):,} rows"
    job.finish(model, splits.test, kept, Counter(splits.training.labels), size, is_held_out=tables.test is None)


def split_table(parts: Parts[Table], seed: int, has_named_group: bool) -> Parts[Table]:
    """With test rows held out, unless the user gave some."""
    for part in parts:
        report(part)

    def with_usable_groups(table: Table, split: str) -> Table:
        """A group column that the user did not ask for must not stop the training."""
        if has_named_group or table.groups is None or has_groups_to_hold_out(table):
            return table
        warn(f"too few groups have each class for one to be held out, so the {split} rows were drawn from all of them.")
        return replace(table, groups=None)

    training = parts.training
    test = parts.test
    if test is None:
        training, test = hold_out(with_usable_groups(training, "test"), seed)
    if parts.validation is None:
        training = with_usable_groups(training, "validation")
    return Parts(training, parts.validation, test.unfilled() if test else None)


def report(data: Recordings | Table) -> None:
    for text in data.notes:
        note(text)
    for text in data.warnings:
        warn(text)
