"""What the checks need of a C API. The first stage's input format names the one that a model has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hcc.check.emulated import Emulation
from hcc.device.image import Image
from hcc.extras.extra import Extra
from hcc.ir.arrays import Bools, Floats, Ints
from hcc.ir.compiled import Peak
from hcc.ir.model import Model
from hcc.ir.recordings import Recordings
from hcc.ir.rows import Rows
from hcc.saved.record import Expected, Record
from hcc.targets import Target
from hcc_bindings.library import LoadedLibrary


@dataclass(frozen=True)
class BoardJob:
    """The requests of the serial check, and the reply that each must get."""

    requests: Floats
    classes: Ints
    digests: NDArray[np.uint32]
    answering: Ints  # for each row of the record, the request whose reply is its class
    is_one_call_each: bool = True  # so that the board's times mean something


@dataclass(frozen=True)
class PeakLoad:
    """What a build is run on to find its peaks. They can change the choice, so none of it is test data."""

    features: Floats
    recordings: Recordings | None
    extras: tuple[Extra, ...]
    with_cycles: bool


class ApiCheck(ABC):
    portable_target: Target | None = None  # on which to run a build that names no target

    def __init__(self, model: Model) -> None:
        self.model = model

    @abstractmethod
    def load(self, source: bytes, record: Record) -> LoadedLibrary:
        """Build the C for this computer. Raises ParityError if it is not the record's."""

    @abstractmethod
    def predict(self, model: Any, rows: Rows) -> Ints:
        """The class of each row, from what `load` gave."""

    @abstractmethod
    def check_on_host(self, model: Any, record: Record, expected: Expected) -> tuple[Ints, Bools]:
        """The C's classes on the record's rows, and the rows on which it differs from the reference."""

    @abstractmethod
    def emulate(
        self, source: Path, record: Record, target: Target, image: Image, expected: Expected, most_time: int | None
    ) -> Emulation:
        """The same on a target: on all the rows, or on as many as take about `most_time` instructions."""

    @abstractmethod
    def peak(self, source: Path, target: Target, image: Image, load: PeakLoad) -> Peak:
        """The most RAM and time seen."""

    @abstractmethod
    def board_job(self, record: Record, expected: Expected) -> BoardJob | None:
        """None if the C has only `listen`."""

    @abstractmethod
    def with_fewer_rows(self, record: Record, most: int) -> Record: ...
