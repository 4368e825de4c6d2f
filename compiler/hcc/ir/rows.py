"""What a model is run on."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from hcc.ir.arrays import Floats
from hcc.ir.listening import Stream
from hcc.ir.recordings import Recordings


@dataclass(frozen=True, eq=False)
class Rows:
    """Raw features. With `recordings`, each row is one answer on those, and holds the stored pooled features."""

    features: Floats
    recordings: Recordings | None = field(default=None, kw_only=True)
    streams: tuple[Stream, ...] = field(default=(), kw_only=True)  # for a detector; `recordings` are an excerpt of them


def as_rows(given: Rows | ArrayLike) -> Rows:
    return given if isinstance(given, Rows) else Rows(np.asarray(given))
