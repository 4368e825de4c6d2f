"""`hcc inspect`."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from rich.table import Table
from typer import Option

from hcc.cli.arguments import AsJson, ClassOrderFile, Data, Missing, ModelFile, TargetName, Trust
from hcc.cli.compile import NetworkHop, NetworkRate
from hcc.cli.console import out, print_json, progress_bars
from hcc.errors import counted

if TYPE_CHECKING:
    from hcc.ir.compiled import FrontierPoint
    from hcc.report.outline import Entry

_MOST_FEATURES = 160  # that are listed
_MOST_NODES = 60
_MOST_LABELS = 26


def command(
    model: ModelFile,
    target: TargetName = None,
    budget: Annotated[str | None, Option(metavar="SIZE", help="Show the hierarchy that this budget chooses.")] = None,
    data: Data = None,
    class_order: ClassOrderFile = None,
    missing: Missing = None,
    hop: NetworkHop = None,
    rate: NetworkRate = None,
    trust: Trust = False,
    as_json: AsJson = False,
) -> None:
    """Show what each size of flash buys, and the chosen hierarchy."""
    from hcc.decisions.detection import threshold_findings
    from hcc.importers.reduced import with_reductions
    from hcc.options import Options, parse_size
    from hcc.pipeline.convert import to_source
    from hcc.pipeline.driver import choose_and_measure, search_of
    from hcc.pipeline.model_file import load_source
    from hcc.report.outline import outline
    from hcc.targets import TARGETS, find_target

    options = Options(budget=parse_size(budget, "--budget"), target=None if target is None else find_target(target))
    with progress_bars() as progress:
        loaded = load_source(model, trust=trust)
        source = to_source(loaded, data, missing=missing, class_order=class_order, hop=hop, rate=rate)
        candidates = with_reductions(source)
        progress("Trying sizes and bit widths", 0, 1)
        search = search_of(candidates, options)
        points = search.frontier()
        if as_json:
            chosen = None
        elif budget is None:
            chosen = search.choose().trial
        else:
            chosen = choose_and_measure(search, "model").choice.trial
    if chosen is None:
        facts = {"method": candidates.method, "classes": len(candidates.labels)} | candidates.input_facts
        print_json(facts | {"frontier": [_as_json(point, candidates.scored_rows > 0) for point in points]})
        return
    sizes = f"{counted(len(candidates.labels), 'class')}, {candidates.input_format}"
    out.print(f"{model.name}: {candidates.method}, {sizes}, for {target or 'any 32-bit microcontroller'}", style="bold")
    out.print(_table(points, candidates.scored_rows > 0, (options.target or TARGETS["host"]).time_unit))
    out.print("Flash, RAM and time are the cost model's estimates, as is an accuracy marked ~.", style="dim")
    limit = "With no limit" if budget is None else f"With --budget {budget}"
    out.print(f"{limit}: {', '.join(map(str, chosen.plan.candidate.model.stages))}", style="bold")
    if candidates.detector:
        out.print(f"Threshold {threshold_findings(candidates, chosen.plan.candidate).text}.", soft_wrap=True)
        return
    names = chosen.plan.candidate.model.input.output_names(candidates.feature_names)
    for name in names[:_MOST_FEATURES]:
        out.print(f"  {name}", soft_wrap=True)
    if len(names) > _MOST_FEATURES:
        out.print(f"  and {len(names) - _MOST_FEATURES:,} more, which NAME.c and the report name")
    for line in _tree(outline(chosen.plan.candidate.model, candidates.labels, candidates.taxonomy)):
        out.print(line, soft_wrap=True)


def _as_json(point: "FrontierPoint", is_scored: bool) -> dict[str, object]:
    low, high = point.lam_range or (None, None)
    return {
        "family": point.family,
        "flash_bytes": point.flash_bytes,
        "ram_bytes": point.ram_bytes,
        "worst_instructions": point.worst_instructions,
        "classifiers": point.classifiers,
        "mean_evaluations": point.mean_evaluations,
        "lambda": point.lam,
        "lambda_range": None if low is None else [low, None if high == math.inf else high],
        "bits": point.bits,
        "rank": point.rank,
        "validation_accuracy": point.validation_accuracy if is_scored else None,
        "validation_accuracy_estimated": point.validation_estimated,
    }


def _table(points: Sequence["FrontierPoint"], is_scored: bool, time_unit: str) -> Table:
    columns = {
        "Flash": [f"{point.flash_bytes:,}" for point in points],
        "RAM": [f"{point.ram_bytes:,}" for point in points],
        time_unit.capitalize(): [f"{point.worst_instructions:,}" for point in points],
        "Family": [point.family_name for point in points],
        "Stored": [f"{point.classifiers:,}" if point.classifiers else "" for point in points],
        "Evaluated": [f"{point.mean_evaluations:.1f}" if point.classifiers else "" for point in points],
        "Bits": [point.bits_text for point in points],
        "Rank": [str(point.rank or "") for point in points],
        "λ": [_span(point.lam_range) for point in points],
        "Validation": [_accuracy(point) if is_scored else "" for point in points],
    }
    shown = {heading: cells for heading, cells in columns.items() if any(cells)}
    table = Table(box=None, header_style="dim", padding=(0, 1), collapse_padding=True)
    for heading in shown:
        table.add_column(heading, justify="left" if heading in ("Family", "λ") else "right", overflow="fold")
    for row in zip(*shown.values(), strict=True):
        table.add_row(*row)
    return table


def _accuracy(point: "FrontierPoint") -> str:
    mark = "~" if point.validation_estimated else ""
    return f"{mark}{point.validation_accuracy:.2%}"


def _span(lam_range: tuple[float, float] | None) -> str:
    if lam_range is None:
        return ""
    low, high = lam_range
    return f"from {low:.3g}" if high == math.inf else f"{low:.3g} to {high:.3g}"


def _tree(entries: Sequence["Entry"]) -> Iterator[str]:
    """As many whole levels as fit."""
    depths = sorted(entry.depth for entry in entries)
    deepest = depths[-1] if len(depths) <= _MOST_NODES else max(depths[_MOST_NODES] - 1, 1)
    shown = [entry for entry in entries if entry.depth <= deepest]
    last_child = {entry.parent: entry.node for entry in shown}
    indents: dict[int | None, str] = {}
    for entry in shown:
        if entry.parent is None:
            branch, indent = "", ""
        elif last_child[entry.parent] == entry.node:
            branch, indent = "└─ ", "   "
        else:
            branch, indent = "├─ ", "│  "
        above = indents.get(entry.parent, "")
        indents[entry.node] = above + indent
        labels = " ".join(entry.leaves[:_MOST_LABELS])
        if len(entry.leaves) > _MOST_LABELS:
            labels += " ..."
        yield above + branch + ": ".join(filter(None, (entry.concept, entry.summary, labels)))
    if len(shown) < len(entries):
        yield f"... and {len(entries) - len(shown):,} deeper nodes, which `hcc compile --report` shows"
