"""EHGA against its baselines, its tagger on labelled entities, and its speed against transformers.

Run: python -m benchmarks.papers.reports [scores] [tagger] [speed]
It resumes from `railstream train reports`, if that had the same --work.
"""

import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from types import SimpleNamespace
from typing import Any

import click
import numpy as np
import torch
from torch import nn

from benchmarks.papers.summary_table import compare_speed, print_rouge_row, summarise_pairs
from benchmarks.papers.textrank import compute_textrank
from model_export.datasets.labelled_rows import DEFAULT_FILE_OPTIONS
from model_export.datasets.summaries import read_summary_pairs
from model_export.evaluation.runner import create_task
from model_export.reports.config import TERM_LIST_CONFIG, TrainingConfig
from model_export.reports.corpus.investigations import compose_reports
from model_export.reports.corpus.terms import BUILT_IN_TERMS, annotate_with_terms, read_terms
from model_export.reports.dataset import read_annotated_documents
from model_export.reports.evaluation import score_tagger
from model_export.reports.network import SentenceSelector, convert_to_tensors
from model_export.reports.tagger_training import train_tagger
from model_export.reports.training import TrainingExample, build_examples, train_model, train_selector
from streamer.config.groups import DeviceConfig
from streamer.inference.model_directory import open_model
from streamer.tasks.reports.document import split_document
from streamer.tasks.reports.selection import select_sentences
from streamer.tasks.reports.tagger import EntityTagger
from streamer.tasks.reports.task import MAX_CHARACTERS, ReportTask, join_sentences
from streamer.tasks.summary_labels import SummaryPair

PARTS = ("scores", "tagger", "speed")


class BertSum(SentenceSelector):
    """Two Transformer layers over the same sentence vectors. BERT is not tuned further, here or in EHGA."""

    def __init__(self, sentence_vectors: torch.Tensor, width: int) -> None:
        super().__init__(sentence_vectors, width)
        self.layers = nn.Sequential(*(nn.TransformerEncoderLayer(width, 8, 2 * width) for _ in range(2)))

    def encode_sentences(self, graph: dict[str, torch.Tensor]) -> torch.Tensor:
        sentences = self.sentence(self.standardize_vectors(graph["sentences"])) + self.trait(graph["traits"])
        return self.layers(sentences)


class SelectorWithoutEntities(SentenceSelector):
    def encode_sentences(self, graph: dict[str, torch.Tensor]) -> torch.Tensor:
        emptied = {name: value[:0] for name, value in graph.items() if name.startswith(("edge", "entities"))}
        return super().encode_sentences(graph | emptied)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--data", type=Path, default="../shared/data", show_default=True)
@click.option("--work", "work_directory", type=Path, default="runs/reports", show_default=True)
def main(parts: tuple[str, ...], data: Path, work_directory: Path) -> None:
    labelled = compose_reports(TrainingConfig.composed_report_count)
    train_reports = [report for report in labelled if report.split == "train"]
    if "tagger" in (parts or PARTS):
        rows = read_annotated_documents(data / "entities-faults.jsonl")
        _, (tagger_directory, config) = train_tagger(
            [row for row in rows if row.split == "train"],
            train_reports,
            TrainingConfig(),
            work_directory,
        )
        click.echo(
            score_tagger(
                EntityTagger(tagger_directory, config, DeviceConfig()),
                [row for row in rows if row.split == "dev"],
            )
        )
    if parts == ("tagger",):
        return
    pairs = read_summary_pairs(
        data / "reports-chinaxiv.jsonl", "reports", DEFAULT_FILE_OPTIONS, MAX_CHARACTERS
    )
    train_pairs, test = ([pair for pair in pairs if pair.split == split] for split in ("train", "test"))
    annotated = annotate_with_terms([pair.text for pair in train_pairs], read_terms(BUILT_IN_TERMS))
    network, tagger = train_tagger(annotated, train_reports, TERM_LIST_CONFIG, work_directory)
    if "scores" in (parts or PARTS):
        _compare_scores(
            train_pairs,
            test,
            build_examples([*train_pairs, *train_reports], *tagger),
            build_examples(test, *tagger),
            tagger.directory,
        )
    if "speed" in (parts or PARTS):
        train_model(pairs, labelled, tagger, TERM_LIST_CONFIG, work_directory / "compared")
        ours, peer = (
            create_task(ReportTask, open_model("reports", work_directory / "compared")) for _ in range(2)
        )
        _compare_speed(ours, peer, network, test)


def _compare_scores(
    train_pairs: list[SummaryPair],
    test: list[SummaryPair],
    examples: list[TrainingExample],
    test_examples: list[TrainingExample],
    tagger_directory: Path,
) -> None:
    length = round(median(len(pair.summary) for pair in train_pairs))
    documents = [split_document(pair.text) for pair in test]
    sentence_texts = [each.get_sentence_texts() for each in documents]

    def build_summaries(chosen: Sequence[Sequence[int]]) -> tuple[list[SummaryPair], list[str]]:
        return test, [
            join_sentences(
                [
                    pair.text[slice(*document.get_original_span(*document.sentences[index]))]
                    for index in row_values
                ]
            )
            for pair, document, row_values in zip(test, documents, chosen, strict=True)
        ]

    def print_scores(name: str, scores: Sequence[Sequence[float]]) -> None:
        to_length = [
            select_sentences(sentences, row_values, length)
            for sentences, row_values in zip(sentence_texts, scores, strict=True)
        ]
        print_rouge_row(
            name,
            build_summaries(to_length),
            build_summaries([sorted(np.argsort(row_values)[-3:]) for row_values in scores]),
        )

    click.echo(
        f"| ROUGE-1 / 2 / L | about {length} characters, with trigram blocking | the best 3 sentences |"
    )
    print_scores("Lead", [range(len(each), 0, -1) for each in sentence_texts])
    print_scores("TextRank", list(map(compute_textrank, sentence_texts)))
    selector_classes = {
        "BERTSum-style": BertSum,
        "The graph without entities": SelectorWithoutEntities,
        "EHGA": SentenceSelector,
    }
    for name, selector_class in selector_classes.items():
        selector = train_selector(
            examples,
            TERM_LIST_CONFIG,
            tagger_directory.parent / f"{selector_class.__name__}.pt",
            selector_class,
        )
        print_scores(
            name,
            [
                selector(convert_to_tensors(each.graph, torch.device("cpu")))[0].tolist()
                for each in test_examples
            ],
        )
    print_rouge_row("The oracle, at any length", build_summaries([each.chosen for each in test_examples]))


def _compare_speed(ours: ReportTask, peer: Any, network: Any, test: list[SummaryPair]) -> None:
    network.encoder.set_attn_implementation("sdpa")

    def run(_: object, feed: dict[str, np.ndarray]) -> list[np.ndarray]:
        return [each.float().numpy() for each in network(torch.from_numpy(feed["tokens"]))]

    peer.tagger._session, peer.tagger._budget = SimpleNamespace(run=run), 2048
    compare_speed(ours, peer, test[:4])
    whole = "\n".join(pair.text for pair in test)
    for characters in (10_000, 100_000):
        start = time.perf_counter()
        summarise_pairs(ours, [SummaryPair(whole[:characters], "")])
        click.echo(f"{characters:,} characters: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
