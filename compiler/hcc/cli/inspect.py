"""`hcc inspect`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from rich.table import Table
from typer import Option

from hcc.cli.arguments import AsJson, Data, ModelFile, TargetName, Trust
from hcc.cli.console import out, print_json, progress_bars

if TYPE_CHECKING:
    from hcc.ir.compiled import FrontierPoint
    from hcc.report.outline import Entry

_MOST_NODES = 60
_MOST_LABELS = 26


def command(
    model: ModelFile,
    target: TargetName = None,
    budget: Annotated[str | None, Option(metavar="SIZE", help="Show the hierarchy that this budget chooses.")] = None,
    data: Data = None,
    trust: Trust = False,
    as_json: AsJson = False,
) -> None:
    """Show what each size of flash buys, and the chosen hierarchy."""
    from hcc.importers.convert import to_source
    from hcc.model_file import load_model
    from hcc.options import Options, parse_size
    from hcc.report.outline import outline
    from hcc.search.search import Search
    from hcc.targets import find_target

    options = Options(budget=parse_size(budget, "--budget"), target=None if target is None else find_target(target))
    with progress_bars() as progress:
        candidates = to_source(load_model(model, trust=trust), data).candidates
        progress("Trying sizes and bit widths", 0, 1)
        search = Search(candidates, options)
        points = search.frontier()
        chosen = None if as_json else search.choose().trial
    if chosen is None:
        facts = {"method": candidates.method, "classes": len(candidates.labels), "features": candidates.n_features}
        print_json(facts | {"frontier": [_as_json(point, candidates.scored_rows > 0) for point in points]})
        return
    sizes = f"{len(candidates.labels):,} classes, {candidates.n_features:,} features"
    out.print(f"{model.name}: {candidates.method}, {sizes}, for {target or 'any 32-bit microcontroller'}", style="bold")
    out.print(_table(points, candidates.scored_rows > 0))
    limit = "With no limit" if budget is None else f"With --budget {budget}"
    out.print(f"{limit}: {chosen.plan.classifiers:,} classifiers at {chosen.plan.shape.bits} bits", style="bold")
    for line in _tree(outline(chosen.plan.candidate.model, candidates.labels, candidates.taxonomy)):
        out.print(line, soft_wrap=True)


def _as_json(point: "FrontierPoint", is_scored: bool) -> dict[str, object]:
    facts = {"lambda" if name == "lam" else name: value for name, value in vars(point).items()}
    return facts if is_scored else facts | {"validation_accuracy": None}


def _table(points: Sequence["FrontierPoint"], is_scored: bool) -> Table:
    table = Table(box=None, header_style="dim", padding=(0, 1))
    for heading in ("Bytes", "Family", "Classifiers", "Evaluated", "Bits", "Rank", "λ", "Validation"):
        table.add_column(heading, justify="left" if heading == "Family" else "right")
    for point in points:
        table.add_row(
            f"{point.flash_bytes:,}",
            point.family,
            f"{point.classifiers:,}",
            f"{point.mean_evaluations:.1f}",
            str(point.bits),
            str(point.rank or ""),
            "" if point.lam is None else f"{point.lam:g}",
            f"{point.validation_accuracy:.2%}" if is_scored else "no labels",
        )
    return table


def _tree(entries: Sequence["Entry"]) -> Iterator[str]:
    """As many whole levels as fit."""
    depths = sorted(entry.depth for entry in entries)
    deepest = depths[-1] if len(depths) <= _MOST_NODES else max(depths[_MOST_NODES] - 1, 1)
    shown = [entry for entry in entries if entry.depth <= deepest]
    last_child = {entry.parent: entry.node for entry in shown}
    indents: dict[int | None, str] = {}
    for entry in shown:
        is_last, above = last_child[entry.parent] == entry.node, indents.get(entry.parent, "")
        branch, indent = ("", "") if entry.parent is None else ("└─ ", "   ") if is_last else ("├─ ", "│  ")
        indents[entry.node] = above + indent
        labels = " ".join(entry.leaves[:_MOST_LABELS]) + " ..." * (len(entry.leaves) > _MOST_LABELS)
        concept = f"{entry.concept}: " if entry.concept else ""
        yield f"{above}{branch}{concept}{entry.summary}{': ' if labels else ''}{labels}"
    if len(shown) < len(entries):
        yield f"... and {len(entries) - len(shown):,} deeper nodes, which `hcc compile --report` shows"
