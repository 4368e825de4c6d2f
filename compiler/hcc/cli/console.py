"""What the commands print with. Results go to standard output, and everything else to standard error."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, TaskID, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bars
from rich.table import Table

from hcc.progress import Progress

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def note(text: str) -> None:
    err.print(text, soft_wrap=True)


def warn(text: str) -> None:
    err.print(f"warning: {text}", style="yellow", soft_wrap=True)


def print_json(facts: Mapping[str, object]) -> None:
    print(json.dumps(facts, allow_nan=False))


def show_facts(title: str, facts: Iterable[tuple[str, str]]) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    for name, value in facts:
        table.add_row(f"  {name}", value)
    out.print(title, style="bold", soft_wrap=True)
    out.print(table)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """One bar a stage on a terminal; one line a stage in a log."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    tasks: dict[str, TaskID] = {}
    with Bars(*columns, console=err, transient=True, disable=not err.is_terminal) as bars:

        def report(stage: str, done: float, total: float) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
                if not err.is_terminal:
                    note(f"{stage} ...")
            bars.update(tasks[stage], completed=done, total=total)

        yield report
