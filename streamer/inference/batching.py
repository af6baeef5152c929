"""Batches sequences of similar length, to minimize padding."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray


def batch_by_padded_tokens(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Yields batches of indices, shortest first, with row count times padded length within `budget`."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > budget:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def pad_sequences(
    rows: Sequence[Sequence[int] | NDArray[np.int64]], value: int, length: int | None = None
) -> NDArray[np.int64]:
    """`length` defaults to that of the longest row."""
    padded = np.full((len(rows), length or max(map(len, rows))), value, dtype=np.int64)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return padded
