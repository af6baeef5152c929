"""Scores either summariser's record by ROUGE-2 on characters."""

from collections import Counter
from itertools import pairwise

from model_export.comparison.scorer import Scorer
from model_export.datasets.summaries import get_summary_column_names
from model_export.evaluation.rouge import compute_overlap_f1
from streamer.tasks.summary_labels import SummaryPair, parse_summary_pair


def create_summary_scorer(task: str, max_characters: int) -> Scorer[SummaryPair]:
    return Scorer(
        metric="rouge_2",
        column_names=get_summary_column_names(task),
        create_parser=lambda settings: lambda row: parse_summary_pair(row, task, max_characters),
        score_record=lambda pair, record: compute_overlap_f1(
            Counter(pairwise(pair.summary)), Counter(pairwise(record["summary"]))
        ),
        get_label=lambda pair: pair.summary,
    )
