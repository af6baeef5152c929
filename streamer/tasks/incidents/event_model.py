"""Runs WA-S-BiLSTM, which classifies the event from words. Numbers are masked in its input."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import orjson
from numpy.typing import NDArray

from streamer.config.groups import DeviceConfig
from streamer.inference.batching import batch_by_padded_tokens, pad_sequences
from streamer.inference.model_directory import ModelDirectory
from streamer.inference.sessions import get_batch_token_budget, open_session
from streamer.tasks.incidents.event_probabilities import EventProbabilities, select_probable_events
from streamer.tasks.incidents.segmenter import BREAK, WordSegmenter

GRAPH_FILE, WORDS_FILE = "model.onnx", "words.json"
PADDING_ID, UNKNOWN_ID, BREAK_ID = 0, 1, 2
WINDOW_WORDS = 120
_CPU_BATCH_TOKENS = 2048


def split_windows(words: list[str]) -> Iterator[list[str]]:
    """Yields all `words` in windows of at most WINDOW_WORDS, split at clause boundaries if possible."""
    start = 0
    while len(words) - start > WINDOW_WORDS:
        # Balance the last two windows, so that the last one has enough context.
        remaining_count = len(words) - start
        limit = start + (WINDOW_WORDS if remaining_count > 2 * WINDOW_WORDS else (remaining_count + 1) // 2)
        end = next((index for index in range(limit, limit - 30, -1) if words[index] == BREAK), limit)
        yield words[start:end]
        start = end + (words[end] == BREAK)
    if words[start:]:
        yield words[start:]


def build_graph_inputs(rows: Sequence[Sequence[int]]) -> dict[str, NDArray[np.integer]]:
    """Pads `rows` of word ids for the word channel, and splits them by clause for the sentence channel."""
    words = pad_sequences(rows, PADDING_ID)
    is_word = (words != PADDING_ID) & (words != BREAK_ID)
    is_clause_start = is_word.copy()
    is_clause_start[:, 1:] &= ~is_word[:, :-1]
    row_indices, word_indices = is_word.nonzero()
    clause_indices = is_clause_start.cumsum(1) - 1
    clause_offsets = (
        word_indices - np.maximum.accumulate(is_clause_start * np.arange(words.shape[1]), 1)[is_word]
    )
    sentences = np.full(
        (clause_indices.max() + 1, len(rows), clause_offsets.max() + 1), PADDING_ID, dtype=np.int64
    )
    sentences[clause_indices[is_word], row_indices, clause_offsets] = words[is_word]
    return {
        "words": np.ascontiguousarray(words.T),
        "word_counts": np.array([len(row) for row in rows], dtype=np.int32),
        "sentences": sentences,
        "sentence_counts": is_clause_start.sum(1, dtype=np.int32),
    }


class EventModel:
    def __init__(
        self, directory: ModelDirectory, device_config: DeviceConfig, lexicon: Mapping[str, str]
    ) -> None:
        frequencies = orjson.loads((directory.path / WORDS_FILE).read_bytes())
        self.events: list[str] = directory.config["events"]
        self.segmenter = WordSegmenter(frequencies, directory.config["stop_words"], lexicon)
        self._ids = {word: index for index, word in enumerate(frequencies)}
        # No int8 graph: dynamic quantization scales per batch, so predictions would depend on the batch.
        self._session = open_session(directory.path / GRAPH_FILE, device_config)
        self._budget = get_batch_token_budget(self._session, _CPU_BATCH_TOKENS)

    def compute_logits(self, passages: Sequence[str]) -> NDArray[np.float32]:
        """A passage is one window of the segmenter's words, joined by spaces."""
        rows = [[self._ids[word] for word in passage.split(" ")] for passage in passages]
        logits = np.empty((len(rows), len(self.events)), dtype=np.float32)
        for batch in batch_by_padded_tokens([len(row) for row in rows], self._budget):
            logits[batch] = self._session.run(None, build_graph_inputs([rows[index] for index in batch]))[0]
        return logits

    def predict(self, passages: Sequence[str]) -> list[EventProbabilities]:
        logits = self.compute_logits(passages).astype(np.float64)
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        return select_probable_events(weights / weights.sum(axis=1, keepdims=True), self.events)
