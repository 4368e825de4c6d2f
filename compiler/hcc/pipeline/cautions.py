"""What the user should be warned of in a build that passed its check."""

from collections.abc import Iterator, Sequence

import numpy as np

from hcc.ir.compiled import Parity
from hcc.ir.shape import MARGIN_EXTRAS
from hcc.options import GOOD_AGREEMENT, Options
from hcc.record import Record
from hcc.reference.integer import sure_concepts
from hcc.search.search import Search
from hcc.search.trials import Trial

_MOST_TO_NAME = 5
_NOTABLE_LOSS = 0.02


def cautions(search: Search, trial: Trial, record: Record, parity: Parity, validated_on_data: bool) -> Iterator[str]:
    options = search.options
    yield from _of_the_check(options, record, parity)
    yield from _of_lost_classes(search, record, parity)
    if "hierarchy" in options.extras:
        yield from _of_the_hierarchy(search, trial, record)
    if "int-input" in options.extras:
        yield from _of_fractions(search, record)
    if validated_on_data and (calibrated := sorted(options.extras & MARGIN_EXTRAS)):
        yield (
            f"--with {','.join(calibrated)} is calibrated on the --data rows. If the model was trained on them, "
            "it will be too sure of itself: give --data rows that it has not seen."
        )


def _of_the_check(options: Options, record: Record, parity: Parity) -> Iterator[str]:
    if parity.agreement < GOOD_AGREEMENT:
        is_asked = (options.min_agreement or 0) >= GOOD_AGREEMENT
        yield (
            f"At {record.quantized.rows.bits} bits the C agrees with the float model on {parity.agreement:.1%} of "
            + ("rows, which is within sampling noise of --min-agreement." if is_asked else "rows, under 99%.")
            + " --min-agreement 0.99 puts fidelity first." * (not is_asked)
        )
    if options.target is not None and options.target.name not in parity.checked_on:
        yield (
            f"The code for {options.target.name} was not run, only its portable form. "
            "`hcc targets` says what to install."
        )


def _of_lost_classes(search: Search, record: Record, parity: Parity) -> Iterator[str]:
    predicted = np.union1d(parity.c_classes, record.expect(search.judge.features).classes)
    present = parity.truth if search.judge.truth is None else np.union1d(parity.truth, search.judge.truth)
    if never := [record.labels[index] for index in np.setdiff1d(present[present >= 0], predicted)]:
        yield (
            f"On the validation and checked rows the model never predicts {len(never)} of its classes: "
            f"{_listed(never)}. Train with --class-weight balanced, or on more rows of them."
        )


def _of_the_hierarchy(search: Search, trial: Trial, record: Record) -> Iterator[str]:
    members, chosen = search.candidates.members, trial.plan.candidate
    best = max(members, key=lambda member: member.accuracy)
    if chosen.family not in ("erhc", "imported"):
        yield (
            "This model does not descend the taxonomy, so predict_sure will seldom name a group. "
            "For that, train with --method erhc."
        )
    elif best.family != chosen.family and best.accuracy > trial.accuracy + _NOTABLE_LOSS:
        yield (
            f"--with hierarchy keeps to the ER-HC models, which descend the taxonomy. This one scores "
            f"{trial.accuracy:.1%} on validation rows; without that extra, up to {best.accuracy:.1%} is to be had."
        )
    if (hierarchy := record.extra_tables.hierarchy) is not None:
        answers = sure_concepts(hierarchy, record.expect(search.judge.features).outcome)
        if (share := np.mean(answers == len(hierarchy.parents) - 1)) > 0.5:
            yield (
                f"To be right on {search.options.sure:.0%} of rows, predict_sure stays at the root on {share:.0%}. "
                "A lower --sure lets it descend further."
            )


def _of_fractions(search: Search, record: Record) -> Iterator[str]:
    features = search.judge.features
    if len(columns := np.flatnonzero((features != np.round(features)).any(axis=0))):
        same = np.mean(record.expect(np.round(features)).classes == record.expect(features).classes)
        names = [record.feature_names[column] if record.feature_names else str(column) for column in columns]
        yield (
            f"predict_int takes whole numbers, but {len(columns)} of the features have fractions: {_listed(names)}. "
            f"Rounding them changes {1 - same:.1%} of the answers. Train on the sensor's own counts."
        )


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:_MOST_TO_NAME])) + ", ..." * (len(names) > _MOST_TO_NAME)
