"""Macro-F1 by the number of labels, for rows that `railstream sample` selects and for random rows.

Usage: python -m benchmarks.learning_curve FILE [--svm] [--seeds 0 1 2]
FILE has labelled hazard findings in train and test splits. A training label stays hidden until its row is
selected. Each output line is one training run; the last lines are a table of the means. The hazard model
needs a GPU. With --svm, a TF-IDF SVM replaces it, which measures the selection but no pseudo-labels.
"""

from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.extmath import softmax

from model_export.evaluation.classification import score_predictions
from model_export.evaluation.runner import create_task, needs_review
from model_export.hazards.config import TrainingConfig
from model_export.hazards.dataset import read_findings
from model_export.hazards.evaluation import classify_texts
from model_export.sampling.selection import Candidate, select_candidates
from model_export.sampling.uncertainty import compute_uncertainty
from streamer.inference.model_directory import open_model
from streamer.tasks.hazards.labels import LabelledFinding
from streamer.tasks.hazards.task import HazardTask

LABEL_COUNTS = (300, 600, 1200, 2400)
SVM_LOGIT_SCALE = 4

Classifier = Callable[[list[str]], list[Candidate]]
Trainer = Callable[[Sequence[LabelledFinding]], Classifier]


def train_hazard_model(
    config: TrainingConfig, unlabelled_texts: Sequence[str], rows: Sequence[LabelledFinding]
) -> Classifier:
    from model_export.hazards.training import train_model  # imports torch

    with TemporaryDirectory() as directory:
        train_model(rows, config, Path(directory, "model"), Path(directory, "work"), unlabelled_texts)
        task = create_task(HazardTask, open_model("hazards", Path(directory, "model")))
    return lambda texts: [
        Candidate(
            text, compute_uncertainty(each.fields, each.confidence, needs_review(each)), each.fields["label"]
        )
        for text, each in zip(texts, classify_texts(task, texts), strict=True)
    ]


def train_svm(rows: Sequence[LabelledFinding]) -> Classifier:
    svm = make_pipeline(
        TfidfVectorizer(analyzer="char", ngram_range=(1, 2), sublinear_tf=True),
        LinearSVC(class_weight="balanced", random_state=0),
    ).fit([row.text for row in rows], [row.label for row in rows])

    def classify_with_svm(texts: list[str]) -> list[Candidate]:
        probabilities = softmax(SVM_LOGIT_SCALE * svm.decision_function(texts))
        labels = svm.classes_[probabilities.argmax(1)]
        probabilities.sort(1)
        return list(
            map(Candidate, texts, 1 - probabilities[:, -1] + probabilities[:, -2], labels, strict=True)
        )

    return classify_with_svm


def run_methods(
    train: Trainer, pool: Sequence[LabelledFinding], label_counts: Sequence[int]
) -> Iterator[tuple[str, int, Classifier]]:
    """Yields each method, label count and model. Both methods start from the first rows of `pool`."""
    selected = list(range(label_counts[0]))
    classifier = train(pool[: len(selected)])
    yield "random", len(selected), classifier
    for label_count in label_counts[1:]:
        hidden = sorted(set(range(len(pool))).difference(selected))
        candidates = classifier([pool[index].text for index in hidden])
        labelled = [Candidate(pool[index].text, 0, pool[index].label) for index in selected]
        selected += [
            hidden[index] for index in select_candidates(candidates, label_count - len(selected), labelled)
        ]
        classifier = train([pool[index] for index in selected])
        yield "sample", label_count, classifier
        yield "random", label_count, train(pool[:label_count])


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--svm", action="store_true")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--label-counts", type=int, nargs="+", default=LABEL_COUNTS)
    parser.add_argument("--encoder", default=TrainingConfig.encoder)
    parser.add_argument("--student-rows", type=int, default=150_000)
    arguments = parser.parse_args()
    config = TrainingConfig(
        arguments.encoder, student_rows=arguments.student_rows, teacher_batch_rows=64, student_batch_rows=256
    )
    rows = read_findings(arguments.file)
    train_rows, test_rows = ([row for row in rows if row.split == split] for split in ("train", "test"))
    train = (
        train_svm if arguments.svm else partial(train_hazard_model, config, [row.text for row in train_rows])
    )
    results = defaultdict(list)
    for seed in arguments.seeds:
        pool = Random(seed).sample(train_rows, len(train_rows))
        runs = list(run_methods(train, pool, arguments.label_counts))
        if not arguments.svm:
            count = arguments.label_counts[0]
            runs.append(("random, no pseudo-labels", count, train_hazard_model(config, [], pool[:count])))
        for method, label_count, classifier in runs:
            predicted = [str(each.predicted_class) for each in classifier([row.text for row in test_rows])]
            macro_f1 = score_predictions([str(row.label) for row in test_rows], predicted).macro_f1
            print(f"seed {seed}, {method}, {label_count} labels: {macro_f1:.3f}", flush=True)
            results[method, label_count].append(macro_f1)
    for (method, label_count), values in sorted(results.items()):
        print(f"| {method} | {label_count} | {fmean(values):.3f} | {min(values):.3f} to {max(values):.3f} |")


if __name__ == "__main__":
    main()
