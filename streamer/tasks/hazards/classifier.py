"""Runs the student model. Per passage, it outputs each label's probability, then that of no label."""

from collections.abc import Sequence

from streamer.config.groups import DeviceConfig
from streamer.inference.batching import batch_by_padded_tokens, pad_sequences
from streamer.inference.model_directory import ModelDirectory
from streamer.inference.sessions import get_batch_token_budget, open_device_session
from streamer.tasks.hazards.passages import PADDING, build_character_ids, encode_passage

GRAPH_NAME = "student"
CHARACTERS_FILE = "characters.txt"
CPU_BATCH_TOKENS = 512  # a larger batch exceeds the CPU cache and is no faster


class PassageClassifier:
    def __init__(self, directory: ModelDirectory, device_config: DeviceConfig) -> None:
        self._session = open_device_session(directory.path, GRAPH_NAME, device_config)
        self._budget = get_batch_token_budget(self._session, CPU_BATCH_TOKENS)
        self._ids = build_character_ids((directory.path / CHARACTERS_FILE).read_text(encoding="utf-8"))

    def predict_probabilities(self, passages: Sequence[str]) -> list[list[float]]:
        predictions: list[list[float]] = [[] for _ in passages]
        for batch in batch_by_padded_tokens([len(passage) for passage in passages], self._budget):
            ids = pad_sequences([encode_passage(passages[index], self._ids) for index in batch], PADDING)
            (output,) = self._session.run(None, {"ids": ids})
            for index, prediction in zip(batch, output.astype(float).round(4).tolist(), strict=True):
                predictions[index] = prediction
        return predictions
