"""Builds the student's training examples: texts with a probability for each label and for "novel"."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from random import Random

import torch
from torch.nn.functional import one_hot

from model_export.hazards.augmentation import augment_text, generate_unrelated_text, recombine_texts
from model_export.hazards.network import TeacherClassifier
from model_export.hazards.optimization import TrainingExample, predict_logits
from model_export.training.checkpoints import save_atomically

VARIANTS_PER_ROW = 3
TEACHER_WEIGHT = 0.5  # on a labelled row; the label has the remaining weight
UNRELATED_SHARE = 0.08
JOINED_SHARE = 0.05


def label_with_teacher(
    teacher: TeacherClassifier, texts: list[str], labels: list[int], cache_path: Path
) -> list[TrainingExample]:
    """Returns the teacher's soft labels for `texts` and variants of them, cached in `cache_path`."""
    if not cache_path.exists():
        input_texts = texts + recombine_texts(texts, labels, VARIANTS_PER_ROW * len(texts), Random(0))
        save_atomically((input_texts, predict_logits(teacher, input_texts)), cache_path)
    input_texts, logits = torch.load(cache_path, weights_only=True)
    targets = logits.softmax(1)
    targets[: len(texts)].lerp_(one_hot(torch.tensor(labels), targets.shape[1]).float(), 1 - TEACHER_WEIGHT)
    return list(zip(input_texts, targets, strict=True))


def assign_pseudo_labels(
    teacher: TeacherClassifier, texts: list[str], threshold: float, cache_path: Path
) -> list[TrainingExample]:
    """Returns the `texts` whose most probable class reaches `threshold`, with the teacher's soft labels."""
    if not texts:
        return []
    if not cache_path.exists():
        save_atomically(predict_logits(teacher, texts), cache_path)
    targets = torch.load(cache_path, weights_only=True).softmax(1)
    is_confident = (targets.amax(1) >= threshold).tolist()
    return list(compress(zip(texts, targets, strict=True), is_confident))


def sample_student_examples(examples: Sequence[TrainingExample], count: int) -> list[TrainingExample]:
    """Cycles through `examples`, augmenting each, and mixes in unrelated texts and joined findings."""
    random = Random(0)
    novel_target = torch.zeros_like(examples[0][1])
    novel_target[-1] = 1
    order = random.sample(examples, len(examples))
    sampled = []
    for index in range(count):
        text, target = order[index % len(order)]
        sample = random.random()
        if sample < UNRELATED_SHARE:
            sampled.append((generate_unrelated_text(random), novel_target))
        elif sample < UNRELATED_SHARE + JOINED_SHARE:
            # Two problems in one sentence split the probability, which sends the record to review.
            other, other_target = random.choice(examples)
            if target[-1] < 0.5 and other_target[-1] < 0.5:
                sampled.append((f"{text},{other}", (target + other_target) / 2))
        else:
            sampled.append((augment_text(text, random), target))
    return sampled
