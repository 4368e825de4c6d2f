"""Recordings as rows of the serial check. hcc_runtime/boards/firmware/serial_stream.h is the other end."""

import math
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hcc.ir.arrays import Bools, Ints
from hcc.ir.recordings import Samples

_BLOCK_BYTES = 96
_HEADER = struct.Struct("B???")


class _Block(NamedTuple):
    samples: Samples
    resets: bool
    finishes: bool
    is_last: bool  # before one of the given positions


def sample_blocks(recordings: Sequence[Samples], answer_positions: Sequence[Ints]) -> tuple[NDArray[np.float32], Bools]:
    """The rows to send to `push`, and which of them end in an answer.

    The recordings have the C's sample type. A position after a recording's last sample stands for `finish`.
    """
    blocks = list(_blocks(recordings, answer_positions))
    return _rows(blocks, listens=False), np.array([block.is_last for block in blocks])


def listening_blocks(streams: Sequence[Samples], answer_positions: Sequence[Ints]) -> tuple[NDArray[np.float32], Ints]:
    """The rows that send whole streams to `listen`, and the number of samples in each."""
    pairs = zip(streams, answer_positions, strict=True)
    blocks = list(_blocks(streams, [np.union1d(positions, [len(samples) - 1]) for samples, positions in pairs]))
    return _rows(blocks, listens=True), np.array([len(block.samples) for block in blocks])


def _blocks(recordings: Sequence[Samples], last_positions: Sequence[Ints]) -> Iterator[_Block]:
    most = _most_samples(recordings[0])
    for samples, positions in zip(recordings, last_positions, strict=True):
        start = 0
        for position in positions.tolist():
            end = min(position + 1, len(samples))
            for first in range(start, max(end, start + 1), most):
                is_last = first + most >= end
                finishes = is_last and position == len(samples)
                yield _Block(samples[first : min(first + most, end)], first == 0, finishes, is_last)
            start = end


def _rows(blocks: Sequence[_Block], listens: bool) -> NDArray[np.float32]:
    example = blocks[0].samples
    row_bytes = _HEADER.size + 4 * math.ceil(_most_samples(example) * _sample_bytes(example) / 4)
    rows = bytearray()
    for block in blocks:
        header = _HEADER.pack(len(block.samples), block.resets, block.finishes, listens)
        rows += (header + block.samples.tobytes()).ljust(row_bytes, b"\0")
    return np.frombuffer(rows, "<f4").reshape(len(blocks), -1)


def _most_samples(samples: Samples) -> int:
    return 1 + _BLOCK_BYTES // _sample_bytes(samples)


def _sample_bytes(samples: Samples) -> int:
    return int(samples.shape[1] * samples.itemsize)
