"""Scores the entities and the sections."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_export.evaluation.runner import needs_review, run_task_on_texts
from model_export.reports.dataset import AnnotatedDocument
from model_export.reports.section_labels import LabelledReport
from streamer.errors import SetupError
from streamer.tasks.reports.document import split_document
from streamer.tasks.reports.schema import Sentence
from streamer.tasks.reports.sections import LABELS, TOLL
from streamer.tasks.reports.tagger import EntityTagger
from streamer.tasks.reports.task import ReportTask


def score_tagger(tagger: EntityTagger, rows: Sequence[AnnotatedDocument]) -> dict[str, Any]:
    """An entity is correct only if its start, end and type all match."""
    expected, predicted, correct = Counter[str](), Counter[str](), Counter[str]()
    for row in rows:
        mentions = tagger.tag(row.document).mentions
        expected.update(each.type for each in row.mentions)
        predicted.update(each.type for each in mentions)
        correct.update(each.type for each in set(mentions) & set(row.mentions))
    return {
        "rows": len(rows),
        "precision": round(correct.total() / max(1, predicted.total()), 3),
        "recall": round(correct.total() / max(1, expected.total()), 3),
        "f1": round(2 * correct.total() / max(1, predicted.total() + expected.total()), 3),
        "f1_by_type": {
            kind: round(2 * correct[kind] / count, 3) for kind, count in (expected + predicted).items()
        },
    }


def score_sections(task: ReportTask, reports: Sequence[LabelledReport]) -> dict[str, Any]:
    """A label is `found` in a report if one of the sentences returned for it is correct.

    A report is `complete` if every label that it has is found. Precision and recall count sentences.
    """
    counts = {label: Counter[str]() for label in LABELS}
    outcomes = Counter[tuple[bool, bool]]()  # by whether a report is accepted, and whether it is complete
    for report, result in zip(reports, run_task_on_texts(task, (each.text for each in reports)), strict=True):
        if "sections" not in result.fields:
            raise SetupError(f"The model {task.model_version} predicts no sections. Train it again.")
        document = split_document(report.text)
        starts = document.offsets[[start for start, _ in document.sentences]]
        predictions = {**result.fields["sections"], TOLL: list(filter(None, [result.fields[TOLL]]))}
        in_summary, is_complete = _mark_sentences(starts, result.fields["sentences"]), True
        for label, expected in zip(LABELS, report.label_sentences(document).T, strict=True):
            predicted = _mark_sentences(starts, predictions[label])
            correct = predicted & expected
            counts[label].update(
                reports=int(expected.any()),
                found=int(correct.any()),
                in_summary=int((in_summary & expected).any()),
                expected=int(expected.sum()),
                predicted=int(predicted.sum()),
                correct=int(correct.sum()),
            )
            is_complete &= bool(correct.any() or not expected.any())
        outcomes[not needs_review(result), is_complete] += 1
    return {
        "rows": len(reports),
        "complete": outcomes[True, True] + outcomes[False, True],
        "accepted": outcomes[True, True] + outcomes[True, False],
        "accepted_but_incomplete": outcomes[True, False],
        **{
            label: {
                **{name: count[name] for name in ("reports", "found", "in_summary")},
                "precision": round(count["correct"] / max(1, count["predicted"]), 3),
                "recall": round(count["correct"] / max(1, count["expected"]), 3),
            }
            for label, count in counts.items()
        },
    }


def _mark_sentences(starts: NDArray[np.int64], sentences: Sequence[Sentence]) -> NDArray[np.bool_]:
    return np.isin(starts, [sentence["start"] for sentence in sentences])
