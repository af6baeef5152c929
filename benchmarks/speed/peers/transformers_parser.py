"""The commands task with transformers' `generate` instead of ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import BartForConditionalGeneration

from model_export.commands.config import STARTER_STUDENT
from model_export.training.loop import get_training_device
from streamer.inference.batching import batch_by_padded_tokens, pad_sequences
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.commands.preprocessing.vocabulary import BEGIN, PAD, STOP
from streamer.tasks.commands.records.grammar import MAX_OUTPUT_TOKENS
from streamer.tasks.commands.task import CommandTask, ParserOutput
from streamer.tasks.registry import find_model


class TransformersParser(CommandTask):
    def __init__(self, weights: Path = STARTER_STUDENT, dtype: torch.dtype = torch.float32) -> None:
        super().__init__(find_model("commands", None), PipelineSettings(device="cpu"))
        self.batch_tokens = 2048
        torch.set_num_threads(1)
        self._bart = BartForConditionalGeneration.from_pretrained(weights, dtype=dtype).to(
            get_training_device()
        )

    @torch.inference_mode()
    def predict(self, model_inputs: Sequence[str]) -> list[Any]:
        """Computes no confidence, which favours this peer."""
        sources = [self._vocabulary.encode(model_input.split(" ")) for model_input in model_inputs]
        predictions: list[Any] = [None] * len(sources)
        for batch in batch_by_padded_tokens(list(map(len, sources)), self.batch_tokens):
            ids = torch.from_numpy(pad_sequences([sources[index] for index in batch], PAD)).to(
                self._bart.device
            )
            generated_ids = self._bart.generate(
                ids, attention_mask=ids != PAD, max_new_tokens=MAX_OUTPUT_TOKENS
            )
            for index, tokens in zip(batch, generated_ids.tolist(), strict=True):
                symbols = (
                    self._vocabulary.entries[each] for each in tokens if each not in (PAD, BEGIN, STOP)
                )
                predictions[index] = ParserOutput(" ".join(symbols), 1.0)
        return predictions
