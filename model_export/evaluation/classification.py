"""Per-class metrics for a classifier, written as Markdown, JSON and a confusion-matrix image."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean

import orjson

from model_export.evaluation.confusion_matrix import draw_confusion_matrix, find_missing_glyphs

FORMAT_VERSION = 1


@dataclass(frozen=True)
class ClassScore:
    label: str
    precision: float
    recall: float
    f1: float
    rows: int


@dataclass(frozen=True)
class ClassificationScores:
    accuracy: float
    macro_f1: float  # over the labels that occur in the truth
    classes: list[ClassScore]
    confusion: list[list[int]]  # [true][predicted], in the order of `classes`


def score_predictions(
    truth: Sequence[str], predicted: Sequence[str], order: Sequence[str] = ()
) -> ClassificationScores:
    """Labels that occur are listed as in `order`, followed by the others in descending frequency."""
    pairs = Counter(zip(truth, predicted, strict=True))
    true_counts, predicted_counts = Counter(truth), Counter(predicted)
    listed = dict.fromkeys([*order, *dict(true_counts.most_common()), *predicted_counts])
    labels = [label for label in listed if label in true_counts or label in predicted_counts]
    classes = [
        ClassScore(
            label,
            precision=pairs[label, label] / max(1, predicted_counts[label]),
            recall=pairs[label, label] / max(1, true_counts[label]),
            f1=2 * pairs[label, label] / (predicted_counts[label] + true_counts[label]),
            rows=true_counts[label],
        )
        for label in labels
    ]
    return ClassificationScores(
        accuracy=sum(pairs[label, label] for label in labels) / len(truth),
        macro_f1=fmean(each.f1 for each in classes if each.rows),
        classes=classes,
        confusion=[[pairs[true, prediction] for prediction in labels] for true in labels],
    )


def write_report(
    scores: ClassificationScores,
    output_directory: Path,
    title: str,
    metrics: Mapping[str, float | str] | None = None,
) -> str:
    """Writes report.md, report.json and confusion.png, and returns the Markdown.

    `metrics` are task-specific, and are shown after accuracy and macro-F1.
    """
    rows = sum(each.rows for each in scores.classes)
    summary = {"rows": rows, "accuracy": scores.accuracy, "macro_f1": scores.macro_f1, **(metrics or {})}
    labels = [each.label for each in scores.classes]
    lines = [f"# {_format_cell(title)}", "", *_format_table(["figure", "value"], list(summary.items())), ""]
    lines += _format_table(
        ["#", "label", "precision", "recall", "F1", "rows"],
        [(number, *asdict(each).values()) for number, each in enumerate(scores.classes, 1)],
    )
    lines += ["", "![Confusion matrix](confusion.png)"]
    if missing := find_missing_glyphs("".join(labels)):
        lines += [
            "",
            f"The image's font lacks {_format_cell(missing)}. Find those labels by their number above.",
        ]
    markdown = "\n".join(lines) + "\n"

    output_directory.mkdir(parents=True, exist_ok=True)
    (output_directory / "report.md").write_text(markdown, encoding="utf-8")
    report = {"format": FORMAT_VERSION, **summary, **asdict(scores)}
    (output_directory / "report.json").write_bytes(orjson.dumps(report, option=orjson.OPT_INDENT_2))
    draw_confusion_matrix(labels, scores.confusion).save(output_directory / "confusion.png")
    return markdown


def _format_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    lines = [header, ["---"] * len(header), *([_format_cell(value) for value in row] for row in rows)]
    return ["| " + " | ".join(line) + " |" for line in lines]


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    # Escapes Markdown, so that a label cannot end a cell or open a link or a tag.
    return re.sub(r"[\\`*\[\]<>|&]", r"\\\g<0>", " ".join(str(value).split()))
