"""The commands task with CTranslate2, in int8, instead of ONNX Runtime."""

import math
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.speed.peers import PEER_PACKAGES_DIRECTORY
from model_export.commands.config import STARTER_STUDENT
from streamer.inference.model_directory import compute_checksum
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.commands.preprocessing.vocabulary import SPECIAL_SYMBOLS, STOP, Vocabulary
from streamer.tasks.commands.records.grammar import MAX_OUTPUT_TOKENS
from streamer.tasks.commands.task import CommandTask, ParserOutput
from streamer.tasks.registry import find_model

sys.path.append(str(PEER_PACKAGES_DIRECTORY))
STARTER_MODEL = find_model("commands", None)


class CTranslate2Parser(CommandTask):
    def __init__(
        self,
        batch_tokens: int,
        settings: PipelineSettings | None = None,
        *,
        weights: Path = STARTER_STUDENT,
        device: str = "auto",
        compute_type: str = "int8",
    ) -> None:
        """Without `settings`, the expander's cache is off."""
        super().__init__(STARTER_MODEL, settings or PipelineSettings(cache_entries=0, threads=1))
        checksum = compute_checksum(weights / "model.safetensors")
        converted_directory = Path(".cache") / f"ctranslate2-{compute_type}-{checksum[:12]}"
        if not converted_directory.exists():
            _convert_model(weights, compute_type, converted_directory)
        # Its converters would load these, which a serving process would not have.
        for module in ("torch", "transformers"):
            sys.modules.setdefault(module, None)
        import ctranslate2

        for module in ("torch", "transformers"):
            if sys.modules[module] is None:
                del sys.modules[module]
        self._translator = ctranslate2.Translator(
            str(converted_directory), device, compute_type=compute_type, intra_threads=1
        )
        self.batch_tokens = batch_tokens

    def predict(self, model_inputs: Sequence[str]) -> list[ParserOutput]:
        results = self._translator.translate_batch(
            [[*model_input.split(" "), SPECIAL_SYMBOLS[STOP]] for model_input in model_inputs],
            max_batch_size=self.batch_tokens,  # it sorts by length before it batches
            batch_type="tokens",
            beam_size=1,
            min_decoding_length=0,
            max_decoding_length=MAX_OUTPUT_TOKENS,
            length_penalty=0,
            return_scores=True,
        )
        return [
            ParserOutput(" ".join(each.hypotheses[0]), round(math.exp(each.scores[0]), 4)) for each in results
        ]


def _convert_model(weights: Path, compute_type: str, output_directory: Path) -> None:
    from ctranslate2.converters.transformers import BartLoader
    from transformers import BartForConditionalGeneration

    model = BartForConditionalGeneration.from_pretrained(weights).float()
    model.config.normalize_before = False
    loader = BartLoader()
    spec = loader.get_model_spec(model)
    loader.set_vocabulary(spec, Vocabulary.load(weights).entries)
    spec.config.unk_token, spec.config.bos_token, spec.config.eos_token = SPECIAL_SYMBOLS
    spec.config.decoder_start_token = spec.config.bos_token
    spec.validate()
    spec.optimize(compute_type)
    (partial := output_directory.with_suffix(".partial")).mkdir(parents=True, exist_ok=True)
    spec.save(str(partial))
    partial.rename(output_directory)
