"""Runs the encoder and decoder graphs at a few fixed shapes, so that a GPU replays each pass as one launch.

The decoder graph has no key/value cache, whose shape would change in each pass. It reads the whole target.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from streamer.inference.batching import pad_sequences
from streamer.inference.buffers import FixedShapeBinding
from streamer.inference.graphs import HEAD_OUTPUT, OnePassHead

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

BATCH_TOKENS = 8192  # padded, in the largest bucket of each source length
# Each of these lists ends with the limit of its dimension.
_SOURCE_LENGTHS = (32, 64, 128)
_TARGET_LENGTHS = (32,)
_ROW_COUNTS = (1, 8)


@dataclass(frozen=True)
class _Bucket:
    row_count: int
    source_length: int
    encoder: FixedShapeBinding
    decoders: dict[int, FixedShapeBinding]  # by ascending target length; they read the encoder's buffers

    def run_encoder(self, sources: Sequence[Sequence[int]]) -> NDArray[Any]:
        ids = self._pad_rows(sources, self.source_length)
        self.encoder.write_inputs(tokens=ids, mask=(ids != 0).astype(np.int32))
        self.encoder.run()
        return self.encoder.read_output(HEAD_OUTPUT)

    def run_decoder(self, tokens: list[list[int]]) -> tuple[list[list[int]], list[list[float]]]:
        length = next(length for length in self.decoders if length >= max(map(len, tokens)))
        decoder = self.decoders[length]
        decoder.write_inputs(tokens=self._pad_rows(tokens, length))
        decoder.run()
        chosen, probabilities = (
            decoder.read_output(name)[: len(tokens)] for name in ("chosen", "probability")
        )
        return chosen.tolist(), probabilities.tolist()

    def _pad_rows(self, rows: Sequence[Sequence[int]], length: int) -> NDArray[np.int64]:
        # A row of padding alone would leave attention nothing to normalize over.
        return pad_sequences([*rows, *[rows[0][:1]] * (self.row_count - len(rows))], 0, length)


class BucketedGraphs:
    """Must be created and used on one thread, for which the CUDA provider captures the graphs."""

    is_sliceable = True

    def __init__(
        self,
        encoder: InferenceSession,
        decoder: InferenceSession,
        head: OnePassHead,
        max_target_tokens: int,
    ) -> None:
        """Allocates and runs every bucket, so that no request waits for a capture."""
        self._encoder, self._decoder, self._head = encoder, decoder, head
        self._source_lengths = _list_lengths(_SOURCE_LENGTHS, head.max_source_tokens)
        self._target_lengths = _list_lengths(_TARGET_LENGTHS, max_target_tokens)
        self._graph_ids = count(1)
        self._buckets = {
            length: [
                self._create_bucket(row_count, length)
                for row_count in _list_lengths(_ROW_COUNTS, max(1, BATCH_TOKENS // length))
            ]
            for length in self._source_lengths
        }

    def plan_batches(self, lengths: Sequence[int]) -> Iterator[list[int]]:
        """Longest first, so that shorter sources fill the spare rows of a longer bucket."""
        indices = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
        start = 0
        while start < len(indices):
            end = start + self._get_buckets(lengths[indices[start]])[-1].row_count
            yield indices[start:end]
            start = end

    def encode(self, sources: Sequence[Sequence[int]]) -> _BucketedBatch:
        return _BucketedBatch(self, sources)

    def select_bucket(self, sources: Sequence[Sequence[int]]) -> _Bucket:
        buckets = self._get_buckets(max(map(len, sources)))
        return next(bucket for bucket in buckets if bucket.row_count >= len(sources))

    def _get_buckets(self, source_length: int) -> list[_Bucket]:
        return self._buckets[self._source_lengths[bisect_left(self._source_lengths, source_length)]]

    def _create_bucket(self, row_count: int, source_length: int) -> _Bucket:
        sizes = {
            "batch": row_count,
            "source": source_length,
            "column": self._head.count_columns(source_length),
        }
        encoder = FixedShapeBinding(self._encoder, sizes, next(self._graph_ids), {})
        encoded = {name: buffer for name, buffer in encoder.buffers.items() if name != "tokens"}
        bucket = _Bucket(row_count, source_length, encoder, {})
        bucket.run_encoder([[1]])
        for length in self._target_lengths:
            decoder = FixedShapeBinding(
                self._decoder, sizes | {"new": length}, next(self._graph_ids), encoded
            )
            decoder.write_inputs(positions=np.arange(length))
            decoder.run()
            bucket.decoders[length] = decoder
        return bucket


class _BucketedBatch:
    cached_length = 0

    def __init__(self, graphs: BucketedGraphs, sources: Sequence[Sequence[int]]) -> None:
        self._graphs, self._sources = graphs, sources
        self.retain_rows(list(range(len(sources))))

    def retain_rows(self, indices: list[int]) -> None:
        """Encodes the rows again in the smallest bucket, because a device buffer cannot be sliced."""
        self._sources = [self._sources[index] for index in indices]
        self._bucket = self._graphs.select_bucket(self._sources)
        self.head_logits = self._bucket.run_encoder(self._sources)

    def run_decoder(self, tokens: list[list[int]], start: int) -> tuple[list[list[int]], list[list[float]]]:
        return self._bucket.run_decoder(tokens)


def _list_lengths(steps: Sequence[int], limit: int) -> list[int]:
    return [*(step for step in steps if step < limit), limit]
