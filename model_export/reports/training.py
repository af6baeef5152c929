"""Trains the report summariser: tagger, sentence graphs, oracle labels, selector and calibration."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import binary_cross_entropy_with_logits, softplus
from tqdm import tqdm

from model_export.evaluation.runner import create_task
from model_export.evaluation.summary_calibration import calibrate_review_threshold
from model_export.export.publisher import publish_model
from model_export.reports.config import TrainingConfig
from model_export.reports.export import ExportedTagger, export_selector
from model_export.reports.network import SentenceSelector, convert_to_tensors
from model_export.reports.oracle import select_oracle_sentences
from model_export.reports.section_labels import LabelledReport
from model_export.training.batching import create_shuffled_batches
from model_export.training.checkpoints import create_run_directory
from model_export.training.loop import LearningRateSchedule, fit_model, get_training_device
from streamer.config.groups import DeviceConfig
from streamer.tasks.reports.document import split_document
from streamer.tasks.reports.graph import SELECTOR_FILE, ReportGraph, build_graph, remove_edges
from streamer.tasks.reports.tagger import EntityTagger
from streamer.tasks.reports.task import ReportTask
from streamer.tasks.summary_labels import SummaryPair

BATCH_SIZE = 4
_NO_SECTION_WEIGHT = 0.15
_RATE_TIMES_WIDTH = 0.128
_HIDDEN_SENTENCE_SHARE = 0.15


def train_model(
    pairs: Sequence[SummaryPair],
    labelled_reports: Sequence[LabelledReport],
    tagger: ExportedTagger,
    training_config: TrainingConfig,
    output_directory: Path,
) -> None:
    """Trains the selector on the exported `tagger`, and publishes both to `output_directory`."""
    tagger_directory, tagger_config = tagger
    train_pairs = [pair for pair in pairs if pair.split == "train"]
    train_reports = [report for report in labelled_reports if report.split == "train"]
    examples = build_examples([*train_pairs, *train_reports], *tagger)
    run_directory = create_run_directory(tagger_directory.parent, train_pairs, train_reports, training_config)
    staging_directory = shutil.copytree(tagger_directory, run_directory / "model", dirs_exist_ok=True)
    export_selector(
        train_selector(examples, training_config, run_directory / "selector.pt"),
        staging_directory / SELECTOR_FILE,
    )

    length = training_config.summary_characters or round(median(len(pair.summary) for pair in train_pairs))
    publish_model(
        "reports",
        staging_directory,
        output_directory,
        files=[SELECTOR_FILE, *(file.name for file in tagger_directory.iterdir())],
        config={
            **tagger_config,
            "entity_graph": training_config.entity_graph,
            "summary_by_section": training_config.summary_by_section,
            "summary_characters": length,
            "review_below": 0.0,
        },
        calibrate=lambda model: calibrate_thresholds(create_task(ReportTask, model), pairs, labelled_reports),
        metadata={
            "training": {
                **asdict(training_config),
                "reports": len(train_pairs),
                "labelled_reports": len(train_reports),
            }
        },
    )


def calibrate_thresholds(
    task: ReportTask, pairs: Sequence[SummaryPair], labelled_reports: Sequence[LabelledReport]
) -> dict[str, float]:
    thresholds = {"review_below": calibrate_review_threshold(task, pairs)}
    if task.summarizes_by_section:
        thresholds["sections_review_below"] = calibrate_review_threshold(task, labelled_reports)
    return thresholds


def build_examples(
    rows: Sequence[SummaryPair | LabelledReport], tagger_directory: Path, tagger_config: dict[str, Any]
) -> list[TrainingExample]:
    """Builds graphs with the exported tagger, as inference does, and caches them beside it."""
    tagger = EntityTagger(tagger_directory, tagger_config, DeviceConfig(threads=torch.get_num_threads()))
    examples = []
    for row in tqdm(rows, "graphs", mininterval=2):
        document = split_document(row.text)
        file = create_run_directory(tagger_directory.parent / "graphs", row.text) / "graph.npz"
        if not file.exists():
            graph: dict[str, Any] = build_graph(document, tagger.tag(document))
            graph |= {name: graph[name].astype(np.float16) for name in ("sentences", "entities")}
            np.savez(partial := file.with_stem("partial"), **graph)
            partial.replace(file)
        with np.load(file, allow_pickle=False) as saved:
            graph = dict(saved)
        if isinstance(row, LabelledReport):
            examples.append(TrainingExample(graph, [], row.label_sentences(document)))
        else:
            chosen = select_oracle_sentences(document.get_sentence_texts(), split_document(row.summary).text)
            examples.append(TrainingExample(graph, chosen, None))
    return examples


class TrainingExample(NamedTuple):
    graph: ReportGraph
    chosen: list[int]  # by the oracle
    sections: NDArray[np.bool_] | None  # None for a report that has a summary instead


def train_selector(
    examples: Sequence[TrainingExample],
    training_config: TrainingConfig,
    checkpoint: Path,
    selector_class: type[SentenceSelector] = SentenceSelector,
) -> SentenceSelector:
    device = get_training_device()
    torch.manual_seed(0)
    vectors = np.concatenate([example.graph["sentences"] for example in examples])
    selector = selector_class(torch.from_numpy(vectors).float(), training_config.selector_width).to(device)
    batches = create_shuffled_batches([1] * len(examples), BATCH_SIZE, training_config.epochs)

    def compute_example_loss(example: TrainingExample) -> torch.Tensor:
        graph = convert_to_tensors(
            example.graph if training_config.entity_graph else remove_edges(example.graph), device
        )
        if example.sections is not None:
            # The tagger has memorized these sentences. Hiding some makes the selector use their context too.
            is_hidden = torch.rand(len(example.sections), 1, device=device) < _HIDDEN_SENTENCE_SHARE
            graph["sentences"] = torch.where(is_hidden, selector.centre, graph["sentences"])
        with torch.autocast(device.type, enabled=False):
            logits, section_logits = selector(graph)
        if example.sections is not None:
            return binary_cross_entropy_with_logits(
                section_logits, torch.from_numpy(example.sections).to(logits)
            )
        labels = torch.zeros_like(logits)
        labels[example.chosen] = 1
        loss = binary_cross_entropy_with_logits(logits, labels)
        return (
            loss + training_config.summary_by_section * _NO_SECTION_WEIGHT * softplus(section_logits).mean()
        )

    def compute_loss(step: int) -> torch.Tensor:
        return torch.stack([compute_example_loss(examples[row]) for row in batches[step]]).mean()

    optimizer = torch.optim.AdamW(
        selector.parameters(), lr=_RATE_TIMES_WIDTH / training_config.selector_width, fused=True
    )
    fit_model(selector, [optimizer], compute_loss, LearningRateSchedule(len(batches), 0.05, 0.9), checkpoint)
    return selector.cpu()
