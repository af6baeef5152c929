"""Aligns labels with their texts, and expands the resulting targets again."""

import pytest

from model_export.commands.calibration import CALIBRATION_FILE
from model_export.commands.evaluation import EvaluatedCommand
from model_export.datasets.labelled_rows import read_labelled_rows
from streamer.tasks.commands.alignment import align_command
from streamer.tasks.commands.labels import parse_labelled_command
from streamer.tasks.commands.preprocessing.document import parse_document


def align_row(lexer, text, *actions, **fields):
    row = {"text": text, "issued_at": "2026-03-01", "actions": list(actions), **fields}
    return " ".join(align_command(parse_labelled_command(row), lexer).target)


def test_calibration_labels_expand_to_themselves(lexer, parse_command):
    commands = read_labelled_rows(CALIBRATION_FILE, parse_labelled_command)
    single_items = [
        command
        for command in commands
        if [len(item.parts) for item in parse_document(command.request.text, lexer).items] == [1]
    ]
    assert len(single_items) > 400
    mismatches = []
    for command in single_items:
        try:
            symbols = " ".join(align_command(command, lexer).target) or "[background]"
        except ValueError:
            mismatches.append(command.request.text)
            continue
        result = parse_command(command.request.text, command.request.issued_on, symbols=symbols)
        mismatches += [] if EvaluatedCommand(command, result).exact else [command.request.text]
    assert len(mismatches) <= 5, (
        mismatches
    )  # a few rows write a number in words, which the lexer does not read


@pytest.mark.parametrize(
    ("text", "action", "target"),
    [
        (
            "上行线封锁时邻线限速60km/h",
            {"kind": "speed_limit", "direction": "down", "speed_kmh": 60},
            "[speed_limit] <direction:0> [adjacent] <speed:0> [background] <condition:0>",
        ),
        (
            "因故障未排除，严禁3道送电",
            {"kind": "prohibit", "of": "power_on", "tracks": ["3"]},
            "[prohibit] [power_on] <negation:1> <track:0> [background] <negation:0>",
        ),
        (
            "3月5日起停运3天",
            {"kind": "suspend", "dates": ["2026-03-05", "2026-03-06", "2026-03-07"]},
            "[suspend] <date:0> <duration:0>",
        ),
    ],
)
def test_a_derived_value_is_aligned(lexer, text, action, target):
    assert align_row(lexer, text, action) == target


def test_a_row_labelled_review_teaches_the_model_to_decline(lexer):
    assert align_row(lexer, "限速降低20km/h", review=True) == "[unsupported] [background] <speed:0>"


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ({"kind": "block", "direction": "down"}, "labelled `direction`"),
        ({"kind": "block", "train_class": "freight"}, "labelled `train_class`"),
        ({"kind": "block", "train_class": "fast"}, "must be one of passenger"),
        ({"kind": "conditional", "of": "block", "condition": "如下雨"}, "labelled `condition`"),
        ({"kind": "prohibit"}, "`of` must be given"),
        ({"kind": "block", "of": "reopen"}, "`of` must be given"),
    ],
)
def test_a_label_that_the_text_does_not_give_is_rejected(lexer, action, message):
    with pytest.raises(ValueError, match=message):
        align_row(lexer, "上行线封锁", action)
