"""One plan, turned into C and measured. A compile makes attempts until one keeps within the limits."""

from dataclasses import dataclass

import numpy as np

from hcc.device.cycles import timing_of
from hcc.device.image import Image
from hcc.extras.extra import Extra, ExtraInputs
from hcc.ir.compiled import Peak, TimeEstimate
from hcc.ir.model import QuantizedModel
from hcc.options import Options
from hcc.search.choose import Choice
from hcc.search.limits import Measured


@dataclass(frozen=True)
class Attempt:
    choice: Choice
    quantized: QuantizedModel
    extras: tuple[Extra, ...]
    extra_inputs: ExtraInputs
    source: str
    header: str
    model_hash: int
    links: dict[str, Image]  # by target
    peaks: dict[str, Peak]

    def measured(self, options: Options) -> Measured:
        time = self.time_estimate(options, self.choice.trial.plan.cost.time)
        return Measured(
            flash=max((image.flash_bytes for image in self.links.values()), default=0),
            is_exact=len(self.links) == len(options.promised_targets),
            ram=max((peak.ram_bytes for peak in self.peaks.values()), default=0),
            time=max((peak.worst_instructions for peak in self.peaks.values()), default=0),
            cycles_per_instruction=0 if time is None else time.cycles_per_instruction,
        )

    def time_estimate(self, options: Options, instructions: int) -> TimeEstimate | None:
        """On the slowest of the promised targets. There is none without a clock."""
        if options.clock is None:
            return None
        estimates = []
        for target in options.promised_targets:
            timing = timing_of(target)
            peak = self.peaks.get(target.name)
            if peak is not None and peak.worst_cycles is not None:
                ratio = peak.worst_cycles / peak.worst_instructions
                basis = timing.source
            else:
                ratio = timing.typical_cpi
                basis = f"a typical ratio for {target.core}, since its cycles were not counted"
            estimates.append(TimeEstimate(options.clock, instructions, ratio, basis))
        return max(estimates, key=lambda estimate: estimate.cycles_per_instruction)


def unused_features(model: QuantizedModel) -> tuple[int, ...]:
    used = model.used_features()
    return () if used is None else tuple(np.flatnonzero(~used).tolist())
