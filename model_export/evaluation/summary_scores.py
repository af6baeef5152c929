"""Scores either summariser, through the same task code that serves it."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import orjson

from model_export.evaluation.rouge import compute_character_rouge
from model_export.evaluation.runner import needs_review, run_task_on_texts
from streamer.tasks.protocol import AnyTask
from streamer.tasks.summary_labels import SummaryPair


def score_summaries(task: AnyTask, pairs: Sequence[SummaryPair]) -> dict[str, Any]:
    results = run_task_on_texts(task, (pair.text for pair in pairs))
    references, summaries = [pair.summary for pair in pairs], [each.fields["summary"] for each in results]
    metrics = {
        "model": task.model_version,
        "rows": len(pairs),
        **compute_character_rouge(references, summaries),
        "mean_characters": round(fmean(map(len, summaries)), 1),
        "accepted": round(fmean(not needs_review(each) for each in results), 3),
    }
    for name, in_review in (("accepted", False), ("review", True)):
        if rows := [row for row, each in enumerate(results) if needs_review(each) == in_review]:
            scores = compute_character_rouge(
                (references[row] for row in rows), (summaries[row] for row in rows)
            )
            metrics[f"rouge_2_when_{name}"] = scores["rouge_2"]
    return metrics


def write_held_out_report(
    task: AnyTask, pairs: Sequence[SummaryPair], output_directory: Path, **extra_metrics: Any
) -> dict[str, Any]:
    split = "test" if any(pair.split == "test" for pair in pairs) else "dev"
    metrics = {
        "split": split,
        **score_summaries(task, [pair for pair in pairs if pair.split == split]),
        **extra_metrics,
    }
    (output_directory / "report.json").write_bytes(orjson.dumps(metrics, option=orjson.OPT_INDENT_2))
    return metrics
