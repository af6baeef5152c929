"""Trains the entity tagger."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.utils.rnn import pad_sequence

from model_export.networks.tagger import TaggerNetwork, load_tagger_network
from model_export.reports.config import TrainingConfig
from model_export.reports.corpus.investigations import compose_reports
from model_export.reports.dataset import AnnotatedDocument
from model_export.reports.distillation import distil_tagger
from model_export.reports.export import ExportedTagger, export_tagger
from model_export.reports.section_labels import LabelledReport
from model_export.training.batching import create_shuffled_batches, create_step_batches, pad_to_tensor
from model_export.training.checkpoints import create_run_directory
from model_export.training.loop import LearningRateSchedule, fit_model, get_training_device
from streamer.errors import SetupError
from streamer.tasks.reports.document import split_document
from streamer.tasks.reports.tagger import OUTSIDE, STOP, UNKNOWN, build_character_ids, encode_passage

_SECTION_LOSS_WEIGHT = 2.0
_MAX_UNLABELLED_PASSAGES = 16_000
_MASKED_SHARE = 0.08


class TaggerTrainingExample(NamedTuple):
    passage: str
    tags: list[int]


class SectionTrainingExample(NamedTuple):
    ids: list[int]
    labels: NDArray[np.bool_]  # for each character


def train_tagger(
    rows: Sequence[AnnotatedDocument],
    labelled_reports: Sequence[LabelledReport],
    training_config: TrainingConfig,
    work_directory: Path,
    unlabelled_texts: Sequence[str] = (),
) -> tuple[TaggerNetwork, ExportedTagger]:
    """A rerun resumes from `work_directory`. Only a student learns from `unlabelled_texts`."""
    types = sorted({mention.type for row in rows for mention in row.mentions})
    if not types:
        raise SetupError(
            "No entity is marked in the training rows, so there is nothing for a tagger to learn."
        )
    examples = [example for row in rows for example in _iterate_examples(row, types)]
    run_directory = create_run_directory(
        work_directory,
        examples,
        types,
        training_config.encoder,
        training_config.layers,
        training_config.rate,
        training_config.tagger_epochs,
        training_config.tagger_batch_size,
        training_config.section_batch_size,
        list(labelled_reports),
    )
    torch.manual_seed(0)
    network = load_tagger_network(training_config.encoder, training_config.layers, types).to(
        get_training_device()
    )
    ids = build_character_ids(network.characters)
    encoded = [encode_passage(example.passage, ids) for example in examples]
    sections = [each for report in labelled_reports for each in _iterate_section_examples(report, ids)]
    _fit_tagger(
        network,
        encoded,
        [example.tags for example in examples],
        sections,
        training_config,
        run_directory / "tagger.pt",
    )
    if student := training_config.student:
        run_directory = create_run_directory(run_directory, student, list(unlabelled_texts))
        passages = _split_passages(unlabelled_texts)
        passages = Random(0).sample(passages, min(len(passages), _MAX_UNLABELLED_PASSAGES))
        variants = [
            each.text for each in compose_reports(student.variant_count, seed=1) if each.split == "train"
        ]
        encoded += [encode_passage(passage, ids) for passage in passages + _split_passages(variants)]
        encoded += [example.ids for example in sections]
        network = distil_tagger(network, encoded, student, run_directory / "student.pt")

    output_directory = run_directory / "tagger"
    export_tagger(network, encoded, output_directory, compact=bool(student))
    return network, ExportedTagger(
        output_directory, {"types": types, "transitions": network.crf.transitions.tolist()}
    )


def _iterate_examples(row: AnnotatedDocument, types: list[str]) -> Iterator[TaggerTrainingExample]:
    tags = [OUTSIDE] * len(row.document.text)
    for start, end, kind in row.mentions:
        first = 1 + 2 * types.index(kind)
        tags[start:end] = [first] + [first + 1] * (end - start - 1)
    for start, end in row.document.pack_passages():
        passage_tags = tags[start:end]
        if (
            passage_tags[0] != OUTSIDE and passage_tags[0] % 2 == 0
        ):  # an entity cut by the passage boundary gets a begin tag
            passage_tags[0] -= 1
        yield TaggerTrainingExample(row.document.text[start:end], passage_tags)


def _split_passages(texts: Sequence[str]) -> list[str]:
    return [
        each.text[start:end] for each in map(split_document, texts) for start, end in each.pack_passages()
    ]


def _iterate_section_examples(
    report: LabelledReport, ids: dict[str, int]
) -> Iterator[SectionTrainingExample]:
    document = split_document(report.text)
    lengths = [end - start for start, end in document.sentences]
    labels = report.label_sentences(document).repeat(lengths, 0)
    for start, end in document.pack_passages():
        yield SectionTrainingExample(encode_passage(document.text[start:end], ids), labels[start:end])


def _compute_section_loss(network: TaggerNetwork, examples: list[SectionTrainingExample]) -> torch.Tensor:
    device = get_training_device()
    ids = pad_to_tensor([example.ids for example in examples], device)
    labels = pad_sequence([torch.from_numpy(example.labels) for example in examples], batch_first=True)
    is_masked = (torch.rand(ids.shape, device=device) < _MASKED_SHARE) & (ids > STOP)
    states, _ = network(ids.masked_fill(is_masked, UNKNOWN))
    characters = slice(1, 1 + labels.shape[1])
    logits, is_character = network.sections(states[:, characters]).float(), ids[:, characters] > STOP
    losses = binary_cross_entropy_with_logits(logits, labels.to(logits), reduction="none").mean(2)
    return (losses * is_character).sum() / is_character.sum().clamp(min=1)


def _fit_tagger(
    network: TaggerNetwork,
    rows: list[list[int]],
    tags: list[list[int]],
    sections: list[SectionTrainingExample],
    training_config: TrainingConfig,
    checkpoint: Path,
) -> None:
    batch_size, device = training_config.tagger_batch_size, get_training_device()
    batches = create_shuffled_batches(list(map(len, rows)), batch_size, training_config.tagger_epochs)
    section_batches = create_step_batches(
        [len(each.ids) for each in sections], training_config.section_batch_size, len(batches)
    )

    def compute_loss(step: int) -> torch.Tensor:
        _, scores = network(pad_to_tensor([rows[row] for row in batches[step]], device))
        expected_tags = pad_to_tensor([tags[row] for row in batches[step]], device, 1)
        lengths = torch.tensor([len(tags[row]) for row in batches[step]], device=device)
        tag_losses = network.crf(scores[:, 1 : 1 + expected_tags.shape[1]], expected_tags, lengths)
        section_loss = _compute_section_loss(network, [sections[row] for row in section_batches[step]])
        return tag_losses.sum() / lengths.sum() + _SECTION_LOSS_WEIGHT * section_loss

    groups: list[dict[str, Any]] = [
        {
            "params": [each for each in network.encoder.parameters() if each.requires_grad],
            "lr": training_config.rate,
        },
        {
            "params": [
                *network.gru.parameters(),
                *network.scores.parameters(),
                *network.sections.parameters(),
            ],
            "lr": max(1e-3, 3 * training_config.rate),
        },
        {"params": network.crf.parameters(), "lr": 1e-2},
    ]
    optimizer = torch.optim.AdamW(groups, fused=True)
    fit_model(network, [optimizer], compute_loss, LearningRateSchedule(len(batches), 0.08, 0.9), checkpoint)
