"""`--spare-classes`: give each bank more features than its classifier needs, for classes that are taught later.

They come from the model's widest bank, whose features the stored rows hold. Each in turn is the one that explains most
of what the others leave unexplained, whatever the known classes are. The classifier gives them no weight.
"""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from hcc.ir.arrays import Floats, Ints
from hcc.ir.candidates import Candidate, Candidates
from hcc.ir.layer import Layer
from hcc.ir.model import Model
from hcc.ir.stage import FrontEnd, Weighted
from hcc.stages.bank.stage import Bank
from hcc.stages.bank.variance import by_unexplained_variance
from hcc.stages.stream.fixed_point import FEATURE_ONE
from hcc.stages.stream.front_end import StreamFrontEnd

_FEWEST_ADDED = 8
_FEWEST_FEATURES = 32


def with_spare_classes(candidates: Candidates, count: int) -> Candidates:
    stored = candidates.calibration
    if stored is None:  # the search says what to do
        return candidates
    banks = [front_end for front_end in candidates.front_ends if _is_stored_bank(front_end)]

    @cache
    def widened(front_end: Any) -> tuple[StreamFrontEnd, Ints]:
        donors = [donor for donor in banks if _can_lend(donor, front_end)]
        return _widened(front_end, max(donors, key=lambda donor: len(_recipes(donor))), stored)

    def with_spare_features(member: Candidate) -> Candidate:
        model = member.model
        reader, *rest = model.stages[len(model.input.stages) :]
        if model.input not in banks or not isinstance(reader, Weighted) or model.classifier.has_thresholds:
            return member
        front_end, positions = widened(model.input)
        reader = reader.with_layers(lambda layer: _spread_out(layer, positions, front_end.n_outputs))
        return replace(member, model=Model((*front_end.stages, reader, *rest)))

    return replace(candidates, members=tuple(map(with_spare_features, candidates.members)), spare_classes=count)


def _is_stored_bank(front_end: FrontEnd) -> bool:
    bank = front_end.stages[-1]
    return isinstance(bank, Bank) and bank.filters is None and not front_end.needs_recordings


def _recipes(front_end: Any) -> list[tuple[int, ...]]:
    """Two banks that share one of these compute the same feature."""
    bank = front_end.pooling
    count = len(bank.chosen)
    return list(map(tuple, np.column_stack([bank.chosen, bank.shifts[:count], bank.offsets[:count]]).tolist()))


def _can_lend(donor: Any, front_end: Any) -> bool:
    """A bank that has all the same features can also give its levels, which may saturate elsewhere."""
    if donor.framing is front_end.framing:
        return True
    return front_end.pooling.fixed is None and set(_recipes(front_end)) <= set(_recipes(donor))


def _widened(front_end: Any, donor: Any, stored: Floats) -> tuple[StreamFrontEnd, Ints]:
    """Also the positions in it of the features that it had."""
    bank = front_end.pooling
    lender = donor.pooling
    own = _recipes(front_end)
    offered = _recipes(donor)
    columns = bank.columns
    if donor.framing is not front_end.framing:
        columns = lender.columns[[offered.index(recipe) for recipe in own]]
    others = np.array([position for position, recipe in enumerate(offered) if recipe not in own], dtype=np.int64)
    table = stored[:, np.concatenate([columns, lender.columns[others]])] / FEATURE_ONE
    count = max(_FEWEST_ADDED, _FEWEST_FEATURES - bank.n_outputs)
    added = others[np.sort(by_unexplained_variance(table, count, n_given=bank.n_outputs)) - bank.n_outputs]

    def joined(values: Any, lent: Any) -> Any:
        return np.insert(values, len(own), lent[added], axis=0)  # fixed filters stay last

    wider = replace(
        bank,
        columns=joined(columns, lender.columns),
        offset=joined(bank.offset, lender.offset),
        scale=joined(bank.scale, lender.scale),
        bits=lender.bits,
        chosen=joined(bank.chosen, lender.chosen),
        shifts=joined(bank.shifts, lender.shifts),
        offsets=joined(bank.offsets, lender.offsets),
    )
    positions = np.delete(np.arange(wider.n_outputs), len(own) + np.arange(len(added)))
    return StreamFrontEnd(donor.framing, (), wider), positions


def _spread_out(layer: Layer, positions: Ints, width: int) -> Layer:
    weights = np.zeros((layer.n_outputs, width), dtype=layer.weights.dtype)
    weights[:, positions] = layer.weights
    return replace(layer, weights=weights)
