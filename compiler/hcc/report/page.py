"""The reports of a compile and of data: each is one HTML page that needs no script and no network."""

from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from hcc.ir.compiled import Compiled, FrontierPoint
from hcc.ir.metrics import accuracy_by_group
from hcc.reference.measures import accuracy_by_level, mtc
from hcc.report import charts, data_plots, findings, signals
from hcc.report.faults import simulated_faults
from hcc.report.listening import listening_section
from hcc.report.outline import outline
from hcc.suspects.survey import Survey
from hcc.targets import find_target

_MOST_CONFUSIONS = 10


def render_report(compiled: Compiled, frontier: Sequence[FrontierPoint]) -> str:
    parity = compiled.parity
    chosen = compiled.chosen
    labels = compiled.candidates.labels
    taxonomy = compiled.candidates.taxonomy
    entries = outline(compiled.model, labels, taxonomy)
    scores = [] if parity.listening else findings.class_scores(parity, labels)  # its firmware cuts out no clips
    groups = parity.sample.groups
    template = _environment().get_template("page.html.jinja")
    return template.render(
        compiled=compiled,
        chosen=chosen,
        parity=parity,
        labels=labels,
        width=charts.WIDTH,
        time_unit=find_target(compiled.target).time_unit if compiled.target else "instructions",
        frontier=charts.frontier_chart(frontier, chosen, compiled.budget),
        parts=sorted((part for part in compiled.flash_parts.items() if part[1]), key=lambda part: -part[1]),
        entries=entries,
        blocks=charts.icicle(entries),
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
