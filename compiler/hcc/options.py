"""The options of a compile, checked once."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral, Real

from hcc.errors import InputError
from hcc.extras.extra import Extra
from hcc.ir.layer import BIT_WIDTHS
from hcc.ir.stage import Decision
from hcc.limits import MAX_BEAM, MAX_MAGNITUDE
from hcc.registry import extra_kinds
from hcc.targets import MICROCONTROLLERS_32, Target

_FORMATS = ("c", "arduino", "cmake", "onnx")
GOOD_AGREEMENT = 0.99

_PREFIXES = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}
_SLOWEST_CLOCK, _FASTEST_CLOCK = 1e3, 1e11  # Hz
_MOST_SPARE_CLASSES = 256
_LONGEST_TIME = 1e6  # seconds
_SIZE = re.compile(r"(\d+(?:\.\d+)?|\.\d+)\s*(?:([kmg])i?)?(?:b|bytes?)?", re.IGNORECASE)


@dataclass(frozen=True)
class Options:
    budget: int | None = None
    ram: int | None = None
    max_classifiers: int | None = None
    max_instructions: int | None = None
    lam: float | None = None
    bits: int | None = None
    min_agreement: float | None = None
    target: Target | None = None
    extras: frozenset[str] = frozenset()
    labels: bool = True
    sure: float = 0.95
    min_accuracy: float | None = None
    clock: float | None = None  # Hz
    max_time: float | None = None  # seconds
    known: float = 0.95
    beam: int | None = None
    spare_classes: int = 0
    false_alarms: float | None = None  # an hour

    def __post_init__(self) -> None:
        for flag, count in (("--max-classifiers", self.max_classifiers), ("--max-instructions", self.max_instructions)):
            if count is not None and not (isinstance(count, Integral) and count >= 0):
                raise InputError(f"{flag} must be a whole number, not {count!r}.")
        if self.lam is not None and not (isinstance(self.lam, Real) and 0 <= self.lam < math.inf):
            raise InputError(f"--lambda must be a number from 0 up, not {self.lam!r}.")
        if self.bits is not None and not (isinstance(self.bits, Integral) and self.bits in BIT_WIDTHS):
            raise InputError(f"--bits must be from 2 to 8, or 16, not {self.bits!r}.")
        if self.beam is not None and not (isinstance(self.beam, Integral) and 1 <= self.beam <= MAX_BEAM):
            raise InputError(f"--beam must be a whole number from 1 to {MAX_BEAM}, not {self.beam!r}.")
        check_fraction("--min-agreement", self.min_agreement)
        check_fraction("--min-accuracy", self.min_accuracy)
        check_fraction("--sure", self.sure)
        if self.max_time is not None and self.clock is None:
            raise InputError("--max-time needs the processor's clock. Add it, as in --clock 64MHz.")
        if self.sure != Options.sure and "hierarchy" not in self.extras:
            raise InputError("--sure sets the threshold of predict_sure. Add --with hierarchy, or leave --sure out.")
        if not (isinstance(self.known, Real) and 0 < self.known <= 1):
            raise InputError(f"--known must be a fraction above 0 and up to 1, such as 0.99, not {self.known!r}.")
        if self.known != Options.known and not self.may_be_unknown:
            raise InputError("--known sets the limit of --with unknown. Add that, or leave --known out.")
        if not (isinstance(self.spare_classes, Integral) and 0 <= self.spare_classes <= _MOST_SPARE_CLASSES):
            raise InputError(
                f"--spare-classes must be a whole number from 0 to {_MOST_SPARE_CLASSES}, not {self.spare_classes!r}."
            )
        alarms = self.false_alarms
        if alarms is not None and not (isinstance(alarms, Real) and 0 < float(alarms) < math.inf):
            raise InputError(f"--false-alarms is a rate an hour, above 0, such as 10 or 0.5, not {alarms!r}.")
        if self.spare_classes and "learning" not in self.extras:
            raise InputError("Spare classes are taught on the device. Add --with learning, or leave them out.")

    @property
    def may_be_unknown(self) -> bool:
        return any(issubclass(kind, Decision) and kind.may_be_unknown for kind in self.extra_kinds)

    @property
    def answered_share(self) -> float:
        """Of ordinary rows: those that get a class."""
        return self.known if self.may_be_unknown else 1.0

    @property
    def max_cycles(self) -> int | None:
        return None if self.max_time is None or self.clock is None else int(round(self.max_time * self.clock, 6))

    @property
    def extra_kinds(self) -> list[type[Extra]]:
        return [kind for name, kind in extra_kinds().items() if name in self.extras]

    @property
    def calibrated_extras(self) -> list[str]:
        return [extra.name for extra in self.extra_kinds if extra.needs_margins]

    @property
    def with_margins(self) -> bool:
        return bool(self.calibrated_extras)

    @property
    def promised_targets(self) -> tuple[Target, ...]:
        """Where the limits must hold. The host has no flash, so its file is held to a portable one's promise."""
        return MICROCONTROLLERS_32 if self.target is None or self.target.architecture == "host" else (self.target,)

    def as_flags(self) -> list[str]:
        values = {
            "budget": self.budget,
            "ram": self.ram,
            "max-classifiers": self.max_classifiers,
            "max-instructions": self.max_instructions,
            "lambda": None if self.lam is None else f"{self.lam:g}",
            "bits": self.bits,
            "beam": self.beam,
            "min-agreement": self.min_agreement,
            "min-accuracy": self.min_accuracy,
            "false-alarms": None if self.false_alarms is None else f"{self.false_alarms:g}",
            "clock": None if self.clock is None else f"{self.clock / 1e6:.10g}MHz",
            "max-time": None if self.max_time is None else f"{self.max_time * 1e6:.10g}us",
            "target": None if self.target is None else self.target.core,
            "with": ",".join(sorted(extra.name for extra in self.extra_kinds if extra.is_optional)) or None,
            "sure": self.sure if "hierarchy" in self.extras else None,
            "known": self.known if self.may_be_unknown else None,
            "spare-classes": self.spare_classes or None,
        }
        flags = []
        for flag, value in values.items():
            if value is not None:
                flags += [f"--{flag}", str(value)]
        if not self.labels:
            flags.append("--no-labels")
        return flags


def check_fraction(flag: str, value: object) -> None:
    if value is not None and not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise InputError(f"{flag} must be a fraction from 0 to 1, such as 0.99, not {value!r}.")


def check_fill(fill: float | None) -> float | None:
    if fill is not None and not (isinstance(fill, Real) and abs(float(fill)) <= MAX_MAGNITUDE):
        raise InputError(f"--fill must be a finite number, such as 0 or -100, not {fill!r}.")
    return fill


def parse_size(size: int | str | None, flag: str) -> int | None:
    if size is None:
        return None
    found = _SIZE.fullmatch(str(size).strip())
    if not found:
        raise InputError(f"{flag} {size} is not a size. Write it like 4096, 4KB or 1.5MB.")
    number, prefix = found.groups("")
    return int(Fraction(number) * _PREFIXES[prefix.lower()])


def parse_clock(clock: float | str | None) -> float | None:
    """In Hz. A bare number under 1,000 is refused, since it probably means MHz."""
    hertz = _quantity(clock, {"": 1, "hz": 1, "k": 1e3, "khz": 1e3, "m": 1e6, "mhz": 1e6, "ghz": 1e9})
    if hertz is not None and not _SLOWEST_CLOCK <= hertz <= _FASTEST_CLOCK:
        raise InputError(f"--clock {clock} is not a processor's clock rate. Write it like 64MHz.")
    return hertz


def parse_time(span: float | str | None) -> float | None:
    """In seconds. Text needs a unit."""
    seconds = _quantity(span, {"ns": 1e-9, "us": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1})
    if seconds is not None and not 0 < seconds <= _LONGEST_TIME:
        raise InputError(f"--max-time {span} is not a time. Write it like 500us or 2ms.")
    return seconds


def _quantity(value: float | str | None, units: dict[str, float]) -> float | None:
    """NaN for text that is no number with one of the units."""
    if not isinstance(value, str):
        return value
    found = re.fullmatch(r"((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*(\D*)", value.strip().casefold())
    return float(found[1]) * units.get(found[2], math.nan) if found else math.nan


def parse_extras(extras: str | Iterable[str]) -> frozenset[str]:
    listed = extras if isinstance(extras, str) else ",".join(extras)
    names = frozenset(name.strip().lower().replace("_", "-") for name in listed.split(",")) - {""}
    offered = [name for name, kind in extra_kinds().items() if kind.is_optional]
    if others := sorted(names - set(offered)):
        raise InputError(f"There is no extra {others[0]!r}. --with takes: {', '.join(offered)}.")
    return names


def parse_format(form: str) -> str:
    if form.lower() not in _FORMATS:
        raise InputError(f"There is no format {form!r}. Choose one of: {', '.join(_FORMATS)}.")
    return form.lower()
