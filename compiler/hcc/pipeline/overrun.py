"""What to do when this machine's compiler breaks a limit that the cost model had kept."""

from dataclasses import dataclass, replace
from typing import Any

from hcc.check.linked import OnTargets
from hcc.errors import NoFitError
from hcc.options import Options
from hcc.search.costs import Cost
from hcc.search.refusal import refuse_measured


@dataclass(frozen=True)
class Overrun:
    tighter: Options  # to choose again with
    refusal: NoFitError  # if nothing fits those


def find_overrun(asked: Options, searched: Options, cost: Cost, found: OnTargets) -> Overrun | None:
    figures = {"budget": (cost.flash, max((image.flash_bytes for image in found.links.values()), default=0))}
    if (run := found.emulation) is not None and run.target in found.links:
        figures |= {"ram": (cost.ram, run.stack_bytes), "max_instructions": (cost.time, run.worst_instructions)}
    for limit, (estimate, measured) in figures.items():
        if (most := getattr(asked, limit)) is not None and measured > most:
            lowered: dict[str, Any] = {limit: max(0, estimate - (measured - most))}
            return Overrun(replace(searched, **lowered), refuse_measured(limit, most, measured))
    return None
