"""Scores a command's record by exact match."""

from collections.abc import Mapping
from typing import Any

from model_export.commands.dataset import COLUMN_NAMES, merge_action_row
from model_export.commands.evaluation import EvaluatedCommand
from model_export.comparison.scorer import Scorer
from streamer.tasks.commands.labels import LabelledCommand, parse_labelled_command
from streamer.tasks.protocol import TaskResult


def _score_record(command: LabelledCommand, record: Mapping[str, Any]) -> float:
    result = TaskResult[Any](record, record["review"], record["confidence"])
    return float(EvaluatedCommand(command, result).exact)


SCORER = Scorer[LabelledCommand](
    metric="exact",
    column_names=COLUMN_NAMES,
    create_parser=lambda settings: parse_labelled_command,
    score_record=_score_record,
    get_label=lambda command: "review" if command.is_unsupported else command.actions,
    get_request=lambda command: command.request,
    merge_rows=merge_action_row,
)
