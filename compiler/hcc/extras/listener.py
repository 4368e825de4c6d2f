"""An extra that gives the C a `listen`, which is judged by its hits and false alarms on unbroken streams."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hcc.extras.extra import Extra
from hcc.ir.arrays import Ints
from hcc.ir.detection import Heard
from hcc.ir.listening import Answer, Listening, Stream, tally
from hcc.ir.model import QuantizedModel
from hcc.ir.recordings import Samples
from hcc.ir.rows import Rows
from hcc_bindings.stream import CompiledStream


class Calls(NamedTuple):
    """An entry for each call of `listen`."""

    answers: Ints
    digests: NDArray[np.uint32]  # the sum of all that the call passes to HCC_OBSERVE
    heard: Heard | None = None  # of a detector: the scores behind them, from which any threshold's answers follow


class Listener(Extra):
    @abstractmethod
    def test_streams(self, model: QuantizedModel, labels: Sequence[str], rows: Rows) -> tuple[tuple[Stream, ...], str]:
        """The streams to judge it on, and the `note` of a Listening."""

    @abstractmethod
    def expected_calls(self, model: QuantizedModel, samples: Samples) -> Calls:
        """The integer reference of `listen`, from a reset. The samples have the C's type."""

    def answers(self, model: QuantizedModel, labels: Sequence[str], samples: Samples) -> list[Answer]:
        return answers_among(self.expected_calls(model, samples).answers, labels)

    def listening(
        self, c: CompiledStream, streams: Mapping[Stream, Calls], note: str, labels: Sequence[str], rate: float | None
    ) -> Listening:
        """What the loaded build's own `listen` does. Each stream has its `expected_calls`."""
        answers = [answers_among(c.listen(stream.samples), labels) for stream in streams]
        return Listening(tuple(streams), tally(tuple(streams), answers, rate), note)


def answers_among(returned: Ints, labels: Sequence[str]) -> list[Answer]:
    """The calls that returned a class."""
    return [Answer(at, labels[returned[at]]) for at in np.flatnonzero(returned >= 0).tolist()]


def listener_among(extras: Iterable[Extra]) -> Listener | None:
    return next((extra for extra in extras if isinstance(extra, Listener)), None)
