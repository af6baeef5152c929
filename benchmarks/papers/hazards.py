"""Baselines for the hazard classifier, and the student's speed against its teacher's.

Usage: python -m benchmarks.papers.hazards FILE MODELS
FILE has train and test splits, and MODELS is the output of `railstream train hazards FILE`.
"""

import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from model_export.evaluation.classification import score_predictions
from model_export.evaluation.runner import create_task
from model_export.hazards.config import TrainingConfig
from model_export.hazards.dataset import read_findings
from model_export.hazards.evaluation import classify_texts
from model_export.hazards.network import TeacherClassifier
from model_export.hazards.optimization import fit_classifier, predict_logits
from streamer.inference.batching import pad_sequences
from streamer.tasks.hazards.passages import PADDING, build_character_ids, encode_passage, normalize_text
from streamer.tasks.hazards.task import HazardTask
from streamer.tasks.registry import find_model

WIDTH = 128
EPOCHS = 8


class CharacterClassifier(nn.Module):
    """Embeddings learnt from the training rows alone; a subclass pools them into 2 * WIDTH features."""

    def __init__(self, characters: str, classes: int) -> None:
        super().__init__()
        self.ids = build_character_ids(characters)
        self.embedding = nn.Embedding(len(self.ids) + 2, WIDTH, padding_idx=PADDING)
        self.embedding.weight.data *= 0.1
        self.dropout = nn.Dropout(0.3)
        self.output = nn.Linear(2 * WIDTH, classes)

    def pool(self, vectors: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError

    def forward(self, texts: Sequence[str]) -> torch.Tensor:
        ids = torch.from_numpy(pad_sequences([encode_passage(text, self.ids) for text in texts], PADDING))
        with torch.autocast("cpu", enabled=False):
            return self.output(self.dropout(self.pool(self.dropout(self.embedding(ids)), ids != PADDING)))


class TextCNN(CharacterClassifier):
    def __init__(self, characters: str, classes: int) -> None:
        super().__init__(characters, classes)
        self.filters = nn.ModuleList(
            nn.Conv1d(WIDTH, WIDTH // 2, size, padding="same") for size in (2, 3, 4, 5)
        )

    def pool(self, vectors: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return torch.cat([(each(vectors.mT).relu() * mask[:, None]).amax(2) for each in self.filters], dim=1)


class BiLSTMAttention(CharacterClassifier):
    def __init__(self, characters: str, classes: int) -> None:
        super().__init__(characters, classes)
        self.lstm = nn.LSTM(WIDTH, WIDTH, batch_first=True, bidirectional=True)
        self.attention = nn.Sequential(nn.Linear(2 * WIDTH, WIDTH), nn.Tanh(), nn.Linear(WIDTH, 1))

    def pool(self, vectors: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        packed = pack_padded_sequence(vectors, mask.sum(1), batch_first=True, enforce_sorted=False)
        states, _ = pad_packed_sequence(self.lstm(packed)[0], batch_first=True)
        weights = self.attention(states).masked_fill(~mask[..., None], -torch.inf).softmax(1)
        return (weights * states).sum(1)


def measure_cpu_ms_per_text(run: Callable[[list[str]], object], texts: list[str]) -> float:
    start = time.process_time()
    run(texts)
    return 1000 * (time.process_time() - start) / len(texts)


def main(file: Path, models: Path) -> None:
    torch.set_num_threads(1)
    rows = [row for row in read_findings(file) if row.label]
    texts, test_texts = (
        [normalize_text(row.text) for row in rows if row.split == name] for name in ("train", "test")
    )
    labels, truth = ([str(row.label) for row in rows if row.split == name] for name in ("train", "test"))
    names = sorted(set(labels))

    def print_scores(name: str, predicted: Sequence[str]) -> None:
        scores = score_predictions(truth, predicted)
        print(f"| {name} | {scores.accuracy:.3f} | {scores.macro_f1:.3f} |", flush=True)

    grams = {"analyzer": "char", "ngram_range": (1, 2)}
    for name, pipeline in {
        "naive Bayes": make_pipeline(CountVectorizer(**grams), MultinomialNB(alpha=0.1)),
        "TF-IDF SVM": make_pipeline(TfidfVectorizer(**grams, sublinear_tf=True), LinearSVC(random_state=0)),
    }.items():
        print_scores(name, list(pipeline.fit(texts, labels).predict(test_texts)))

    examples = list(zip(texts, torch.eye(len(names))[[names.index(each) for each in labels]], strict=True))
    for network_class in (TextCNN, BiLSTMAttention):
        torch.manual_seed(0)
        network = network_class("".join(sorted(set("".join(texts)))), len(names))
        with TemporaryDirectory() as work_directory:
            groups = [{"params": list(network.parameters()), "lr": 2e-3}]
            fit_classifier(
                network, groups, examples, EPOCHS, Path(work_directory) / f"{network_class.__name__}.pt"
            )
        print_scores(
            network_class.__name__, [names[index] for index in predict_logits(network, test_texts).argmax(1)]
        )

    task = create_task(HazardTask, find_model("hazards", models))
    teacher = TeacherClassifier(
        TrainingConfig.encoder, len(names)
    ).eval()  # its speed does not depend on its training
    for _ in range(3):
        teacher_ms = measure_cpu_ms_per_text(lambda batch: predict_logits(teacher, batch), test_texts[:500])
        student_ms = measure_cpu_ms_per_text(lambda batch: classify_texts(task, batch), test_texts[:500])
        ratio = teacher_ms / student_ms
        print(f"CPU ms a finding: teacher {teacher_ms:.2f}, student {student_ms:.3f}, ratio {ratio:.0f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
