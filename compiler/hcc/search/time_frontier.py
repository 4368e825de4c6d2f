"""What each limit on time would choose, within the other limits."""

from dataclasses import replace

from hcc.ir.compiled import FrontierPoint
from hcc.search.limits import Limits
from hcc.search.ranking import Ranking

_SMALLEST_RATIO = 1.1  # between the times of neighbouring points


def time_frontier(ranking: Ranking, limits: Limits) -> list[FrontierPoint]:
    """The fastest first. Each is more accurate than the one before."""
    points: list[FrontierPoint] = []
    most = None
    while True:
        options = replace(limits.options, max_instructions=most, max_time=None)
        trial = ranking.best(replace(limits, options=options, will_link=False))
        if trial is None:
            return points
        points = [trial.as_point(), *(point for point in points if point.validation_accuracy > trial.accuracy)]
        most = int(trial.plan.cost.time / _SMALLEST_RATIO)
