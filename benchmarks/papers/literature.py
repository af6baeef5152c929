"""SG-BART-DNN against its baselines, without its parts, and against transformers' speed.

Run: python -m benchmarks.papers.literature [scores] [no-observer] [no-words] [speed]
It resumes from `railstream train literature`, if that had the same --work.
"""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click
import numpy as np

from benchmarks.papers.summary_table import compare_speed, print_rouge_row, summarise_pairs
from benchmarks.papers.textrank import compute_textrank
from model_export.datasets.labelled_rows import DEFAULT_FILE_OPTIONS
from model_export.datasets.summaries import read_summary_pairs
from model_export.evaluation.runner import create_task
from model_export.literature.config import TrainingConfig
from model_export.literature.network import SummaryGenerator
from model_export.literature.training import train_model
from model_export.training.batching import pad_to_tensor
from streamer.inference.batching import batch_by_padded_tokens
from streamer.inference.model_directory import open_model
from streamer.tasks.literature.task import MAX_CHARACTERS, LiteratureTask
from streamer.tasks.reports.document import split_document

ABLATIONS = {"no-observer": TrainingConfig(observer="none"), "no-words": TrainingConfig(words=0)}
PARTS = ("scores", *ABLATIONS, "speed")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--data", type=Path, default="../shared/data", show_default=True)
@click.option("--work", "work_directory", type=Path, default="runs/literature", show_default=True)
def main(parts: tuple[str, ...], data: Path, work_directory: Path) -> None:
    train_pairs, *others = (
        read_summary_pairs(
            data / f"literature-{name}.jsonl", "literature", DEFAULT_FILE_OPTIONS, MAX_CHARACTERS
        )
        for name in ("chinaxiv", "csl", "wind")
    )
    datasets = [[pair for pair in pairs if pair.split == "test"] for pairs in others]
    output_directory = work_directory / "-".join(("compared", *parts))

    def train_and_load(training_config: TrainingConfig) -> tuple[SummaryGenerator, LiteratureTask]:
        generator = train_model(train_pairs, training_config, output_directory, work_directory)
        return generator, create_task(LiteratureTask, open_model("literature", output_directory))

    def print_scores(name: str, task: LiteratureTask) -> None:
        print_rouge_row(name, *((pairs, summarise_pairs(task, pairs)) for pairs in datasets))

    click.echo("| ROUGE-1 / 2 / L | CSL | wind power |")
    if "scores" in (parts or PARTS):
        for name, summarise in {
            "The first 25 characters": lambda text: text[:25],
            "TextRank's best sentence": _select_best_sentence,
            "Its first 25 characters": lambda text: _select_best_sentence(text)[:25],
        }.items():
            print_rouge_row(name, *((pairs, [summarise(pair.text) for pair in pairs]) for pairs in datasets))
        print_scores("SG-BART-DNN", train_and_load(TrainingConfig())[1])
    for name, training_config in ABLATIONS.items():
        if name in (parts or PARTS):
            print_scores(name, train_and_load(training_config)[1])
    if "speed" in (parts or PARTS):
        generator, ours = train_and_load(TrainingConfig())
        peer: Any = create_task(LiteratureTask, open_model("literature", output_directory))
        peer._model = _create_torch_decoder(generator, peer._model._max_tokens)
        compare_speed(ours, peer, datasets[0][:48])


def _select_best_sentence(text: str) -> str:
    document = split_document(text.replace("；", "。"))
    sentences = [text[slice(*document.get_original_span(*span))] for span in document.sentences]
    return sentences[int(np.argmax(compute_textrank(sentences)))]


def _create_torch_decoder(generator: SummaryGenerator, max_length: int) -> SimpleNamespace:
    """A bare greedy loop with a key/value cache, which has less to do than `generate`."""
    generator.bart.set_attn_implementation("sdpa")

    def decode(sources: list[list[int]]) -> list[tuple[list[int], float]]:
        generated: dict[int, list[int]] = {}
        for batch in batch_by_padded_tokens(list(map(len, sources)), 2048):
            source = pad_to_tensor([sources[row] for row in batch], generator.bart.device, 1)
            generated.update(
                zip(
                    batch,
                    generator.generate_greedy(source, generator.encode_source(source), max_length),
                    strict=True,
                )
            )
        return [(generated[row], 1.0) for row in range(len(sources))]

    return SimpleNamespace(decode=decode)


if __name__ == "__main__":
    main()
