"""The settings of a training run, and the presets."""

from dataclasses import dataclass
from pathlib import Path

# What the starter's graphs were exported from. Its teacher is not kept.
STARTER_STUDENT = Path(__file__).with_name("starter_weights") / "student"


@dataclass(frozen=True)
class TrainingConfig:
    teacher: (
        str | None
    )  # a Hugging Face BART or BERT name or directory; None creates one of size `new_teacher`
    teacher_steps: int
    student_steps: int
    student_encoder_layers: int
    student_decoder_layers: int
    batch_size: int
    learning_rate: float
    pseudo_label_threshold: float | None  # None trains the student on the labels alone
    new_teacher: tuple[int, int, int] = (128, 6, 4)  # width, encoder layers, decoder layers
    student_width: int | None = None  # None is the teacher's, whose layers the student then copies
    student_activation: str | None = None  # of copied layers; None is the teacher's. ReLU is faster on a CPU
    seed: int = 0
    head_steps: int = 0  # of the student together with its one-pass head; 0 exports a model without a head
    max_seconds: float | None = None  # for all steps; the stages share it in proportion to their steps
    data_workers: int = 0  # processes that generate examples; a GPU needs several

    @property
    def total_steps(self) -> int:
        return self.teacher_steps + self.student_steps + self.head_steps


PRESETS = {
    "two-core": TrainingConfig(
        None, 6000, 1600, 4, 2, 80, 2e-3, 0.9, student_activation="relu", head_steps=6000
    ),
    "starter": TrainingConfig(
        str(STARTER_STUDENT), 0, 125, 4, 2, 64, 1e-3, None, student_activation="relu", head_steps=2000
    ),
    "fine-tune": TrainingConfig(str(STARTER_STUDENT), 800, 100, 4, 2, 80, 5e-4, None, head_steps=600),
    "paper": TrainingConfig(
        "fnlp/bart-large-chinese", 20_000, 20_000, 12, 3, 16, 3e-4, 0.1, head_steps=20_000
    ),
}
