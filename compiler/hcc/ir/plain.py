"""Turn IR objects into builtins and back, so that saved files depend on no class path and no numpy version.

The result is a flat list of entries. An entry refers to earlier ones by position, so whatever was shared stays shared.
"""

from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

Plain = list[tuple[Any, ...]]

_NUMBER_KINDS = "biuf"


def to_plain(root: object) -> Plain:
    entries: Plain = []
    positions: dict[int, int] = {}
    arrays: dict[tuple[Any, ...], int] = {}  # by content, since worker processes hand back copies

    def encode(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, tuple):
            return tuple(map(encode, value))
        if id(value) not in positions:
            entry = describe(value)
            position = arrays.setdefault(entry, len(entries)) if entry[0] == "array" else len(entries)
            if position == len(entries):
                entries.append(entry)
            positions[id(value)] = position
        return [positions[id(value)]]

    def describe(value: Any) -> tuple[Any, ...]:
        if isinstance(value, np.ndarray) and value.dtype.kind in _NUMBER_KINDS:
            return "array", value.dtype.str, value.shape, value.tobytes()
        if is_dataclass(value):
            return type(value).__name__, {field.name: encode(getattr(value, field.name)) for field in fields(value)}
        raise TypeError(f"{type(value).__name__} has no plain form")

    encode(root)
    return entries


def from_plain(entries: Plain, types: Iterable[type]) -> Any:
    """Rebuild the root object from the given dataclasses. A field that an older file lacks takes its default."""
    by_name = {kind.__name__: kind for kind in types}
    built: list[Any] = []

    def decode(value: Any) -> Any:
        if isinstance(value, list):
            return built[value[0]]
        return tuple(map(decode, value)) if isinstance(value, tuple) else value

    for kind, *parts in entries:
        if kind == "array":
            dtype, shape, content = parts
            built.append(np.frombuffer(content, dtype=dtype).reshape(shape))
        else:
            built.append(by_name[kind](**{name: decode(value) for name, value in parts[0].items()}))
    return built[-1]
