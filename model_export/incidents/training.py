"""Trains the event model and the fact reader, and writes them as one model directory."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from model_export.export.manifest import write_manifest
from model_export.incidents.config import ReaderTrainingConfig
from model_export.incidents.corpus.generator import EventExample
from model_export.incidents.corpus.written_reports import (
    VALIDATION_WRITERS,
    list_writers,
    read_written_reports,
)
from model_export.incidents.events.export import export_network
from model_export.incidents.events.training import train_event_model
from model_export.incidents.events.vocabulary import STOP_WORDS
from model_export.incidents.reader.examples import ReaderExample, convert_written_report
from model_export.incidents.reader.export import export_tagger
from model_export.incidents.reader.student import STARTER_WEIGHTS, Student


def load_training_examples(held_out: Collection[str] = VALIDATION_WRITERS) -> list[ReaderExample]:
    return list(map(convert_written_report, read_written_reports(set(list_writers()).difference(held_out))))


def distil_reader(
    written: Sequence[ReaderExample], config: ReaderTrainingConfig, work_directory: Path
) -> Student:
    """Also saves the trainable weights, which replace STARTER_WEIGHTS if the result becomes the starter."""
    from model_export.incidents.reader.distillation import ReaderDistillation  # imports transformers

    student = ReaderDistillation(written, config, work_directory).run()
    student.save(work_directory / STARTER_WEIGHTS.name)
    return student


def train_model(
    user_examples: Sequence[EventExample],
    written: Sequence[ReaderExample],
    reader: Student | None,
    output_directory: Path,
    *,
    lexicon: Mapping[str, str],
    steps: int,
    seed: int,
) -> None:
    """Without `reader`, the directory has none, and the worker uses the starter's."""
    network, vocabulary, events = train_event_model(user_examples, written, lexicon, steps, seed)
    files = export_network(network, vocabulary, output_directory)
    training = {"written_rows": len(written), "own_rows": len(user_examples), "steps": steps, "seed": seed}
    config: dict[str, Any] = {"events": events, "stop_words": STOP_WORDS, "training": training}
    if reader:
        has_events = not user_examples  # the reader has not learned the events of `user_examples`
        files += export_tagger(reader.network, reader.characters, output_directory, has_events=has_events)
        config["reader"] = True
        if has_events:
            config["reader_events"] = reader.events
    write_manifest(output_directory, "incidents", files, config)
