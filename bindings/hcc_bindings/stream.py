"""A generated model of recordings, built for the host and loaded."""

import warnings
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hcc_bindings.library import LoadedLibrary
from hcc_bindings.samples import as_sample_type

PENDING = -3
_ROOM_FOR_EXTRAS = 4096  # bytes beyond the stream, for the state types that embed it or stand beside it


class CompiledStream(LoadedLibrary):
    """Each method resets a state, and feeds it one recording: an array of samples × channels."""

    _loops = "stream.c"
    _declarations = """
    void hccbatch_push(void *, void *, const void *, size_t, void *, void *);
    void hccbatch_finish(void *, void *, void *, void *);
    void NAME_reset(void *);
    int NAME_push(void *, const void *);
    int NAME_finish(void *);
    int NAME_confidence(const void *);
    void NAME_smooth_reset(void *);
    int NAME_smooth(void *, int);
    void NAME_listen_reset(void *);
    int NAME_listen(void *, const void *);
    int NAME_listen_score(const void *);
    void NAME_listen_threshold(void *, int);
    size_t hccbatch_listen(int (*)(void *, const void *), void *, const void *, size_t, int *);
    """

    def __init__(self, source: bytes, name: str) -> None:
        super().__init__(source, name)
        self.n_channels: int = self._facts[0]
        self.window: int = self._facts[3]
        self.hop: int = self._facts[4]
        self.sample_type = np.dtype(f"{'f' if self._facts[6] else 'i'}{self._facts[5]}")
        self.stream_bytes: int = self._facts[7]

    def feed(self, recording: ArrayLike) -> NDArray[np.int32]:
        """What each call of `push` returned and then, for events, what `finish` did."""
        return self._feed(self._library, "reset", "push", recording, finish=not self.window)[0]

    def observe(self, recording: ArrayLike) -> NDArray[np.uint32]:
        """For each call that `feed` makes: the sum, modulo 2**32, of the scores that it computes."""
        return self._feed(self._observed, "reset", "push", recording, finish=not self.window)[1]

    def predict(self, recording: ArrayLike) -> NDArray[np.int32]:
        """The answers alone: one a hop, or one for an event."""
        answers = self.feed(recording)
        return np.compress(answers != PENDING, answers)

    def confidence(self, recording: ArrayLike) -> NDArray[np.int32]:
        """From 0 to 100, for each of the answers that `predict` gives."""
        confidence = self._function("confidence")
        return np.array([confidence(stream) for stream in self._at_answers(recording)], dtype=np.int32)

    def listen(self, recording: ArrayLike) -> NDArray[np.int32]:
        """What each call of `listen` returned."""
        return self._feed(self._library, "listen_reset", "listen", recording, finish=False)[0]

    def events(self, recording: ArrayLike, threshold: int | None = None) -> list[tuple[int, int, int]]:
        """Of a detector, for each answer of `listen`: the sample that gave it, its class and its score."""
        samples = self._samples(recording)
        state = self._new_state(self._library, "listen_reset")
        if threshold is not None:
            self._function("listen_threshold")(state, threshold)
        listen, score = self._function("listen"), self._function("listen_score")
        answer = self._ffi.new("int *")
        events = []
        fed = 0
        while fed < len(samples):
            fed += self._library.hccbatch_listen(
                listen, state, self._ffi.from_buffer(samples[fed:]), len(samples) - fed, answer
            )
            if answer[0] != PENDING:
                events.append((fed - 1, answer[0], score(state)))
        return events

    def observe_listening(self, recording: ArrayLike) -> tuple[NDArray[np.int32], NDArray[np.uint32]]:
        """What each call of `listen` returned, and the sum of the scores that it computed."""
        return self._feed(self._observed, "listen_reset", "listen", recording, finish=False)

    def smooth(self, answers: ArrayLike) -> NDArray[np.int32]:
        """What `smooth` returned for each of these answers."""
        state = self._new_state(self._library, "smooth_reset")
        smooth = self._function("smooth")
        return np.array([smooth(state, answer) for answer in np.asarray(answers).tolist()], dtype=np.int32)

    def learn(self, memory: bytearray, recording: ArrayLike, index: int) -> NDArray[np.int32]:
        """Teach each answer's window, or the event, as this class. Gives the status of each lesson."""
        learn = self._function("learn")
        kept = self._memory(memory)
        return np.array([learn(kept, stream, index) for stream in self._at_answers(recording)], dtype=np.int32)

    def predict_learned(self, memory: bytes | bytearray, recording: ArrayLike) -> NDArray[np.int32]:
        """One class for each of the answers that `predict` gives."""
        predict = self._function("predict_learned")
        kept = self._memory(memory, writable=False)
        return np.array([predict(kept, stream) for stream in self._at_answers(recording)], dtype=np.int32)

    def _at_answers(self, recording: ArrayLike) -> Iterator[Any]:
        """The stream, each time that it has answered."""
        samples = self._samples(recording)
        buffer = self._ffi.from_buffer
        state = self._new_state(self._library, "reset")
        unread = buffer(np.empty(len(samples), np.uint32))
        ends = range(self.window, len(samples) + 1, self.hop) if self.window else [len(samples)]
        for start, end in pairwise([0, *ends]):
            part = samples[start:end]
            self._library.hccbatch_push(self._function("push"), state, buffer(part), len(part), unread, unread)
            if not self.window:
                self._function("finish")(state)
            yield state

    def _new_state(self, library: Any, reset: str) -> Any:
        """Not zeros, so that a field which the reset forgets shows."""
        words = np.full((self.stream_bytes + _ROOM_FOR_EXTRAS) // 8, 0xA5A5_A5A5_A5A5_A5A5, dtype=np.uint64)
        state = self._ffi.from_buffer(words)
        self._function(reset, library)(state)
        return state

    def _feed(
        self, library: Any, reset: str, push: str, recording: ArrayLike, finish: bool
    ) -> tuple[NDArray[np.int32], NDArray[np.uint32]]:
        samples = self._samples(recording)
        buffer = self._ffi.from_buffer
        calls = len(samples) + 1 if finish else len(samples)
        answers = np.empty(calls, np.int32)
        digests = np.empty(calls, np.uint32)
        state = self._new_state(library, reset)
        function = self._function(push, library)
        library.hccbatch_push(function, state, buffer(samples), len(samples), buffer(answers), buffer(digests))
        if finish:
            library.hccbatch_finish(
                self._function("finish", library), state, buffer(answers[-1:]), buffer(digests[-1:])
            )
        return answers, digests

    def _samples(self, recording: ArrayLike) -> NDArray[Any]:
        samples = np.asarray(recording)
        samples = samples[:, None] if samples.ndim == 1 else samples
        if samples.ndim != 2 or samples.shape[1] != self.n_channels:
            raise ValueError(f"The model takes {self.n_channels} channels, not an array of shape {samples.shape}.")
        converted = as_sample_type(samples, self.sample_type)
        if self.sample_type.kind == "i" and (np.abs(samples - converted.astype(np.float64)) >= 1).any():
            warnings.warn(f"Some samples do not fit {self.sample_type}, and wrap as in firmware.", stacklevel=4)
        return converted
