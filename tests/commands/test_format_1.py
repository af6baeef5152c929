"""Injects predictions into a task whose model directory has format 1."""

import shutil
from dataclasses import replace
from datetime import date

import orjson
import pytest

from model_export.evaluation.runner import create_task
from streamer.inference.model_directory import compute_checksum, open_model
from streamer.inference.predictors import Predictions
from streamer.tasks.commands.preprocessing.delexicalization import get_symbol_type
from streamer.tasks.commands.preprocessing.lexer import SCOPE_TYPES
from streamer.tasks.commands.preprocessing.marks import MARK_TYPES
from streamer.tasks.commands.preprocessing.vocabulary import Vocabulary
from streamer.tasks.commands.schema import MODAL_KINDS
from streamer.tasks.commands.task import CommandTask, ParserOutput
from streamer.tasks.registry import find_model
from streamer.tasks.spec import TaskRequest

SECTION_SYMBOLS = "[from] <place:0> [to] <place:1> <direction:0>"


@pytest.fixture(scope="module")
def format_1_task(tmp_path_factory):
    starter, directory = find_model("commands", None).path, tmp_path_factory.mktemp("format_1")
    for graph in starter.glob("*.onnx"):
        shutil.copy(graph, directory)
    vocabulary = Vocabulary.load(starter)
    symbols = [
        symbol
        for symbol in vocabulary.symbols
        if symbol[1:-1] not in MODAL_KINDS
        and get_symbol_type(symbol) not in (*MARK_TYPES, *SCOPE_TYPES, "line")
    ]
    replace(vocabulary, symbols=symbols).save(directory)
    files = {path.name: compute_checksum(path) for path in directory.iterdir()}
    manifest = {"format": 1, "task": "commands", "files": files, "config": {"review_below": 0.97}}
    (directory / "manifest.json").write_bytes(orjson.dumps(manifest))
    return create_task(CommandTask, open_model("commands", directory))


@pytest.mark.parametrize(
    ("text", "symbols", "codes"),
    [
        ("因故障未排除，金寨至六安间上行线K5+100处封锁", f"[block] {SECTION_SYMBOLS} <post:0>", []),
        ("取消金寨至六安间上行线限速", f"[lift_speed_limit] {SECTION_SYMBOLS}", []),
        ("不得取消金寨至六安间上行线限速", f"[lift_speed_limit] {SECTION_SYMBOLS}", ["unaccounted_modifier"]),
        ("金寨至六安间上行线送电，此令作废", f"[power_on] {SECTION_SYMBOLS}", ["unaccounted_modifier"]),
        ("金寨至六安间上行线开通，下行线继续封锁", f"[reopen] {SECTION_SYMBOLS}", ["unaccounted_scope"]),
        ("金寨站5道封锁", "[block] [from] <place:0>", ["unaccounted_scope"]),
        ("3月5日起K512次停运10天", "[suspend] <train:0> <date:0>", ["unaccounted_scope"]),
    ],
)
def test_a_format_1_model_sends_to_review_what_it_cannot_read(format_1_task, text, symbols, codes):
    prepared = format_1_task.preprocess_request(TaskRequest(text, date(2026, 3, 1)))
    assert not any(
        get_symbol_type(symbol) in (*MARK_TYPES, *SCOPE_TYPES) for symbol in prepared.model_inputs[0].split()
    )
    predictions = Predictions({format_1_task.predictor: [ParserOutput(symbols, 1.0)]})
    result = format_1_task.postprocess_predictions(prepared, predictions)
    assert [reason.code.code for reason in result.review_reasons] == codes
