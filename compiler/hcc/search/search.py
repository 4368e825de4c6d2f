"""One model's candidates, set up for searching under one set of options."""

from dataclasses import replace

from hcc.errors import InputError
from hcc.ir.candidates import Candidates
from hcc.ir.compiled import FrontierPoint
from hcc.ir.shape import MARGIN_EXTRAS
from hcc.options import Options
from hcc.passes.quantize import Quantizer
from hcc.search.choose import Choice, choose
from hcc.search.frontier import frontier
from hcc.search.plans import Planner
from hcc.search.trials import Judge


class Search:
    def __init__(self, candidates: Candidates, options: Options) -> None:
        if candidates.calibration is None:
            raise InputError(
                "This model was saved without its rows, and compiling needs some to learn the features' ranges. "
                "Pass --data FILE (data=... in Python)."
            )
        if (uncalibrated := sorted(options.extras & MARGIN_EXTRAS)) and candidates.validation is None:
            raise InputError(f"--with {uncalibrated[0]} is calibrated on labelled rows. Pass --data FILE with labels.")
        if options.labels and any("\0" in label for label in candidates.labels):
            raise InputError("A label holds a NUL character, which would end its C string. Pass --no-labels.")
        self.candidates, self.options = candidates, options
        self.quantizer = Quantizer(candidates.calibration, with_margins=bool(options.extras & MARGIN_EXTRAS))
        self.judge = Judge(candidates, candidates.calibration, self.quantizer)

    def choose(self, options: Options | None = None) -> Choice:
        """`options` may tighten the limits that the search was set up with."""
        return choose(self.candidates, Planner(self.candidates, options or self.options, self.quantizer), self.judge)

    def frontier(self) -> list[FrontierPoint]:
        planner = Planner(self.candidates, replace(self.options, bits=None), self.quantizer)
        return frontier(self.candidates, planner, self.judge)
