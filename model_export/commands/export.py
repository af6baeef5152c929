"""Exports a trained parser as a model directory."""

from functools import partial
from pathlib import Path
from typing import Any

from transformers import BartForConditionalGeneration

from model_export.commands.batching import POOL_STEPS, BatchSampler
from model_export.commands.head import OnePassParser, SlotHead
from model_export.commands.head_graph import add_head_graph
from model_export.export.bart_graphs import export_bart
from model_export.export.manifest import write_manifest
from model_export.export.quantization import measure_activation_ranges
from streamer.inference.model_directory import ModelDirectory, open_model
from streamer.tasks.commands.preprocessing import vocabulary as vocabularies
from streamer.tasks.commands.records.wording import WORDING_FILE, KnownWording


def export_parser(
    model: BartForConditionalGeneration,
    vocabulary: vocabularies.Vocabulary,
    output_directory: Path,
    config: dict[str, Any],
    head: SlotHead | None = None,
) -> ModelDirectory:
    """For raw predictions and comparisons: with no known wording, every action goes to review."""
    wording = KnownWording(frozenset(), frozenset())
    write_manifest(
        output_directory,
        "commands",
        write_parser_files(model, head, vocabulary, wording, output_directory),
        config,
    )
    return open_model("commands", output_directory)


def write_parser_files(
    model: BartForConditionalGeneration,
    head: SlotHead | None,
    vocabulary: vocabularies.Vocabulary,
    wording: KnownWording,
    output_directory: Path,
) -> list[str]:
    """Writes the graphs, the vocabulary and the wording, and returns their file names."""
    output_directory.mkdir(parents=True, exist_ok=True)
    vocabulary.save(output_directory)
    wording.save(output_directory)
    batches = BatchSampler(vocabulary, [], size=8, seed="int8 scales", device=model.device)
    samples = (part.inputs for step in range(POOL_STEPS) for part in batches.get_batches(step))
    ranges = measure_activation_ranges(OnePassParser(model, head) if head else model, samples)
    add_head = partial(add_head_graph, head, len(vocabulary.entries)) if head else None
    return [
        *export_bart(model, ranges, output_directory, add_one_pass_head=add_head),
        vocabularies.VOCABULARY_FILE,
        WORDING_FILE,
    ]
