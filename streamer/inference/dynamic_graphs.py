"""Runs the encoder and decoder graphs at the exact shapes of each batch, with a key/value cache."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from streamer.inference.batching import batch_by_padded_tokens, pad_sequences
from streamer.inference.binding import BoundSession
from streamer.inference.graphs import HEAD_OUTPUT, NUMPY_TYPES
from streamer.inference.sessions import get_batch_token_budget, is_on_gpu

if TYPE_CHECKING:
    from onnxruntime import InferenceSession


class DynamicGraphs:
    def __init__(self, encoder: InferenceSession, decoder: InferenceSession, cpu_batch_tokens: int) -> None:
        self._token_budget = get_batch_token_budget(encoder, cpu_batch_tokens)
        self._encoder_outputs = [output.name for output in encoder.get_outputs()]
        self.decoder_outputs = [output.name for output in decoder.get_outputs()]
        self.empty_cache = {
            entry.name: np.empty((1, entry.shape[1], 0, entry.shape[3]), NUMPY_TYPES[entry.type])
            for entry in decoder.get_inputs()
            if entry.name.startswith("past_")
        }
        self.is_sliceable = not is_on_gpu(decoder)  # the caches stay on the device
        self.encoder: Any = encoder if self.is_sliceable else BoundSession(encoder, ())
        self.decoder: Any = decoder if self.is_sliceable else BoundSession(decoder, self.decoder_outputs[:2])

    def plan_batches(self, lengths: Sequence[int]) -> Iterable[list[int]]:
        return batch_by_padded_tokens(lengths, self._token_budget)

    def encode(self, sources: Sequence[Sequence[int]]) -> _DynamicBatch:
        ids = pad_sequences(sources, 0)
        mask = (ids != 0).astype(np.int32)
        encoded = self.encoder.run(self._encoder_outputs, {"tokens": ids, "mask": mask})
        return _DynamicBatch(self, dict(zip(self._encoder_outputs, encoded, strict=True), mask=mask))


class _DynamicBatch:
    def __init__(self, graphs: DynamicGraphs, encoded: dict[str, Any]) -> None:
        self._graphs, self._encoded = graphs, encoded
        self.head_logits: NDArray[Any] = encoded.pop(HEAD_OUTPUT, None)
        self.cached_length = 0
        self._cache: list[Any] = []

    def retain_rows(self, indices: list[int]) -> None:
        self._encoded = {name: value[indices] for name, value in self._encoded.items()}
        self._cache = [value[indices] for value in self._cache]

    def run_decoder(self, tokens: list[list[int]], start: int) -> tuple[list[list[int]], list[list[float]]]:
        graphs, ids = self._graphs, pad_sequences(tokens, 0)
        if start == 0:
            self._cache = [empty.repeat(len(tokens), axis=0) for empty in graphs.empty_cache.values()]
        elif start < self.cached_length:
            self._cache = [value[:, :, :start] for value in self._cache]
        self.cached_length = start + ids.shape[1]
        feed = {"tokens": ids, "positions": np.arange(start, self.cached_length), **self._encoded}
        feed.update(zip(graphs.empty_cache, self._cache, strict=True))
        chosen, probabilities, *self._cache = graphs.decoder.run(graphs.decoder_outputs, feed)
        return chosen.tolist(), probabilities.tolist()
