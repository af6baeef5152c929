"""Exports the generator as ONNX graphs, with its vocabulary."""

from collections.abc import Sequence
from pathlib import Path

import torch

from model_export.export.bart_graphs import export_bart
from model_export.export.quantization import measure_activation_ranges
from model_export.export.weight_file import WEIGHT_FILE, WeightFile
from model_export.literature.dataset import SummaryExample
from model_export.literature.network import SummaryGenerator
from streamer.tasks.literature import vocabulary as vocabularies
from streamer.tasks.literature.vocabulary import SummaryVocabulary

SCALE_ROWS = 64


def export_generator(
    generator: SummaryGenerator,
    vocabulary: SummaryVocabulary,
    examples: Sequence[SummaryExample],
    output_directory: Path,
    *,
    compact: bool,
) -> list[str]:
    """Returns the names of the files written. A sample of `examples` sets the int8 scales.

    If `compact` is set, the graphs share one file of int8 weights.
    """
    output_directory.mkdir(exist_ok=True)
    vocabulary.save(output_directory)
    samples = (
        {"source": torch.tensor([example.ids]), "prefix": torch.tensor([example.target])}
        for example in examples[:: -(-len(examples) // SCALE_ROWS)]
    )
    graphs = export_bart(
        generator.bart,
        measure_activation_ranges(generator, samples),
        output_directory,
        generator.pointer,
        WeightFile(output_directory) if compact else None,
    )
    return [*graphs, vocabularies.VOCABULARY_FILE, *[WEIGHT_FILE] * compact]
