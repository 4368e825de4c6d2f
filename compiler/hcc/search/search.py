"""One model's candidates, set up for searching under one set of options."""

from dataclasses import replace

from hcc.errors import InputError
from hcc.ir.candidates import Candidates
from hcc.ir.compiled import FrontierPoint
from hcc.options import Options
from hcc.passes.quantize import Quantizer
from hcc.search.choose import Choice, Chooser
from hcc.search.frontier import frontier
from hcc.search.limits import Limits
from hcc.search.offers import Offer, offers
from hcc.search.planner import Planner
from hcc.search.time_frontier import time_frontier
from hcc.search.trials import Evaluator, Trial


class Search:
    def __init__(self, candidates: Candidates, options: Options, *, will_link: bool = False) -> None:
        calibration = candidates.calibration
        if calibration is None:
            raise InputError(
                "This model was saved without its rows, and compiling needs some to learn the features' ranges. "
                "Pass --data FILE (data=... in Python)."
            )
        if candidates.has_one_class:
            options = _for_one_class(options)
        if candidates.detector:
            options = replace(options, extras=options.extras | {"detection"})
        for extra in options.extra_kinds:
            extra.require_suitable(candidates)
        has_answers = candidates.validation is not None or candidates.best.held_out is not None
        if options.calibrated_extras and not has_answers:
            name = options.calibrated_extras[0]
            raise InputError(f"--with {name} is calibrated on labelled rows. Pass --data FILE with labels.")
        if options.labels and any("\0" in label for label in candidates.labels):
            raise InputError("A label holds a NUL character, which would end its C string. Pass --no-labels.")
        self.candidates = candidates
        self.options = options
        self.limits = Limits(options, will_link)
        self.quantizer = Quantizer(calibration, candidates.best.model, options.with_margins, candidates.recordings)
        self.planner = Planner(candidates, options, self.quantizer)
        self.evaluator = Evaluator(candidates, self.quantizer)
        self._chooser = Chooser(candidates, self.planner, self.evaluator, options)

    def choose(self) -> Choice:
        return self._chooser.choose(self.limits)

    def offers(self, chosen: Trial) -> list[Offer]:
        return list(offers(self._chooser, self.limits, chosen))

    def frontier(self) -> list[FrontierPoint]:
        if self.options.bits is not None:
            return Search(self.candidates, replace(self.options, bits=None)).frontier()
        return frontier(self._chooser.ranking(self.candidates.members), self.evaluator, self.options)

    def time_frontier(self) -> list[FrontierPoint]:
        return [] if self.candidates.has_one_class else time_frontier(self._chooser.eligible, self.limits)


def _for_one_class(options: Options) -> Options:
    if options.calibrated_extras:
        raise InputError(f"--with {options.calibrated_extras[0]} needs a model of several classes. Leave it out.")
    if options.min_accuracy is not None:
        raise InputError("With one class, validation cannot show what a smaller model would miss. Use --budget.")
    return replace(options, extras=options.extras | {"unknown"})
