"""What a parity check that passed should still warn of."""

from collections.abc import Iterator

import numpy as np

from hcc.errors import listed
from hcc.ir.compiled import Parity
from hcc.ir.metrics import lost_classes, recall_by_class
from hcc.options import GOOD_AGREEMENT

# In recall.
_MOSTLY_FOUND = 0.5
_CLEAR_LOSS = 0.2


def parity_warnings(parity: Parity, min_agreement: float | None) -> Iterator[str]:
    yield from parity.input_warnings
    if parity.listening and (hit_rate := parity.listening.score.hit_rate) is not None and hit_rate < _MOSTLY_FOUND:
        yield f"The C's listen hits only {hit_rate:.0%} of the events. A compile's report lists the worst mistakes."
    if unanswered := np.count_nonzero(parity.c_classes == -1):
        yield (
            f"The C gives -1, and no class, for {unanswered:,} of the {len(parity.c_classes):,} rows, which hold a "
            "blank. Compile with --fill VALUE or, for trees that take blanks, with --data that has some."
        )
    if parity.agreement < GOOD_AGREEMENT:
        advice = " Compiling with --min-agreement 0.99 puts agreement first." if min_agreement is None else ""
        yield f"The C agrees with the float model on {parity.agreement:.1%} of rows, under 99%.{advice}"

    # Without labels, the float model's answers stand for them.
    truth = parity.truth if parity.is_labelled else parity.float_classes
    in_float = recall_by_class(parity.labels, truth, parity.float_classes)
    in_c = lost_classes(parity.labels, truth, parity.c_classes)
    lost = [label for label, recall in in_c.items() if in_float[label] >= max(_MOSTLY_FOUND, recall + _CLEAR_LOSS)]
    if lost:
        rows = np.count_nonzero(truth == parity.labels.index(lost[0]))
        yield (
            f"The C loses {listed(lost)}: of the {rows:,} rows of {lost[0]!r} the float model finds "
            f"{in_float[lost[0]]:.0%}, and the C {in_c[lost[0]]:.0%}. Allow more --bits, or give --data that holds "
            "such rows, so that their readings are in range."
        )
