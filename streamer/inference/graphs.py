"""The interfaces between the decoding loop, the encoder and decoder graphs, and a one-pass head."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

HEAD_OUTPUT = "head_logits"  # of an encoder graph that has a one-pass head
NUMPY_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(int32)": np.int32,
    "tensor(int64)": np.int64,
}


class DecodedSequence(NamedTuple):
    tokens: list[int]  # without the stop token
    probability: float  # of the entire sequence; 0 if it has no stop token


class OnePassHead(Protocol):
    """Converts the encoder graph's HEAD_OUTPUT to the sequences that the decoder is expected to write."""

    @property
    def max_source_tokens(self) -> int: ...

    def count_columns(self, source_length: int) -> int:
        """Returns the size of the last dimension of HEAD_OUTPUT."""

    def read_sequences(self, logits: NDArray[Any], sources: Sequence[Sequence[int]]) -> list[DecodedSequence]:
        """`logits` may have more rows than `sources`."""


class EncodedBatch(Protocol):
    @property
    def head_logits(self) -> NDArray[Any]: ...

    @property
    def cached_length(self) -> int:
        """The number of target positions that the decoder need not read again."""

    def retain_rows(self, indices: list[int]) -> None: ...

    def run_decoder(self, tokens: list[list[int]], start: int) -> tuple[list[list[int]], list[list[float]]]:
        """Returns the next token and its probability for each of `tokens`, which begin at position `start`.

        `start` is at most `cached_length`. The results may have extra rows and columns of padding.
        """


class Seq2SeqGraphs(Protocol):
    @property
    def is_sliceable(self) -> bool:
        """False if a batch can neither drop rows nor go back to an earlier position, as a draft requires."""

    def plan_batches(self, lengths: Sequence[int]) -> Iterable[list[int]]: ...

    def encode(self, sources: Sequence[Sequence[int]]) -> EncodedBatch:
        """The result is valid until the next call. Token 0 is padding."""
