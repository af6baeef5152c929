"""The settings of one training run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrainingConfig:
    encoder: str = "google-bert/bert-base-chinese"
    epochs: int | None = None  # the teacher's
    all_layers: bool = False  # otherwise the embeddings and the lowest third of the layers are frozen
    teacher_rows: int = 20_000  # the maximum for the teacher; the student trains on every row
    student_rows: int = 250_000  # examples shown to the student, repeats included
    teacher_batch_rows: int = 32
    student_batch_rows: int = 64
    pseudo_threshold: float = 0.7  # the teacher's minimum probability for an unlabelled text to be used

    def get_teacher_epochs(self, row_count: int) -> int:
        """A small file needs more epochs, because an undertrained teacher limits the student's accuracy."""
        return self.epochs or min(20, max(4, 12_000 // row_count))


# Rebuilds the starter from the corpus. It needs a GPU.
STARTER_CONFIG = TrainingConfig(
    epochs=2,
    all_layers=True,
    teacher_rows=80_000,
    student_rows=2_500_000,
    teacher_batch_rows=128,
    student_batch_rows=512,
)
# For `--with-starter`, which must finish on a CPU. The student still sees every row of the corpus.
WITH_STARTER_CONFIG = TrainingConfig(epochs=3, teacher_rows=8_000, student_rows=600_000)
