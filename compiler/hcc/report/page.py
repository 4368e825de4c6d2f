"""The reports of a compile and of data: each is one HTML page that needs no script and no network."""

from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from hcc.ir.compiled import Compiled, FrontierPoint
from hcc.ir.metrics import accuracy_by_group
from hcc.reference.floating import run_float
from hcc.reference.measures import accuracy_by_level, mtc
from hcc.report import charts, data_plots, findings, signals
from hcc.report.faults import simulated_faults
from hcc.report.listening import listening_section
from hcc.report.node_errors import NodeRows, rows_by_node
from hcc.report.outline import outline
from hcc.report.tree_chart import tree_chart
from hcc.suspects.survey import Survey
from hcc.targets import find_target

_MOST_CONFUSIONS = 10
_MOST_NODES = 8


def render_report(
    compiled: Compiled,
    frontier: Sequence[FrontierPoint],
    time_frontier: Sequence[FrontierPoint] = (),
    time_limit: int | None = None,
) -> str:
    parity = compiled.parity
    chosen = compiled.chosen
    labels = compiled.candidates.labels
    taxonomy = compiled.candidates.taxonomy
    entries = outline(compiled.model, labels, taxonomy)
    scores = [] if parity.listening else findings.class_scores(parity, labels)  # its firmware cuts out no clips
    groups = parity.sample.groups
    node_rows = _node_rows(compiled, is_scored=bool(scores))
    worst_nodes = sorted(
        (each for each in entries if node_rows[each.node].errors), key=lambda each: -node_rows[each.node].errors
    )
    by_size, by_time = charts.frontier_charts(frontier, time_frontier, chosen, compiled.budget, time_limit)
    template = _environment().get_template("page.html.jinja")
    return template.render(
        compiled=compiled,
        chosen=chosen,
        parity=parity,
        labels=labels,
        width=charts.WIDTH,
        time_unit=find_target(compiled.target).time_unit if compiled.target else "instructions",
        half_width=charts.HALF_WIDTH,
        by_size=by_size,
        by_time=by_time,
        time_limit=time_limit,
        parts=sorted((part for part in compiled.flash_parts.items() if part[1]), key=lambda part: -part[1]),
        entries=entries,
        tree=tree_chart(entries, node_rows, labels),
        node_rows=node_rows,
        worst_nodes=worst_nodes[:_MOST_NODES],
        levels=accuracy_by_level(taxonomy, parity.truth, parity.c_classes) if taxonomy and scores else [],
        mtc=mtc(taxonomy, len(labels), chosen.mean_evaluations) if taxonomy else None,
        scores=scores,
        groups=accuracy_by_group(groups, parity.c_classes == parity.truth) if groups and scores else {},
        confusions=findings.confusions(parity, labels, _MOST_CONFUSIONS) if scores else [],
        disagreements=findings.disagreements(parity, labels),
        signals=signals.signal_section(compiled),
        faults=simulated_faults(compiled),
        heard=listening_section(parity.listening),
        margins=charts.margin_chart(parity),
    )


def _node_rows(compiled: Compiled, *, is_scored: bool) -> list[NodeRows]:
    nodes = compiled.model.classifier.node_summaries()
    if not is_scored:
        return [NodeRows() for _ in nodes]
    return rows_by_node(nodes, run_float(compiled.model, compiled.parity.sample), compiled.parity.truth)


def render_data_report(survey: Survey, title: str) -> str:
    template = _environment().get_template("data.html.jinja")
    return template.render(survey=survey, examples=survey.examples, title=title, plots=data_plots.plots_of(survey))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("hcc.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "tile_width": signals.TILE_WIDTH,
        "tile_height": signals.TILE_HEIGHT,
        "lane_height": signals.LANE_HEIGHT,
        "lane_left": signals.LANE_LEFT,
    }
    environment.filters |= {"count": "{:,}".format, "percent": _percent, "size": charts.size_text}
    return environment


def _percent(share: float, digits: int = 1) -> str:
    return f"{share:.{digits}%}"
