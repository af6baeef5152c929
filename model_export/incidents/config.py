"""The dimensions of the event model and the fact reader, and the default training lengths."""

from dataclasses import dataclass

STARTER_STEPS = 7000
FINE_TUNING_STEPS = 600


@dataclass(frozen=True)
class NetworkConfig:
    word_width: int = 96
    word_hidden: int = 64
    sentence_width: int = 48
    sentence_hidden: int = 32
    # For the paper's ablations. Only the full model is exported.
    word_channel: bool = True
    attention: bool = True
    sentence_channel: bool = True


@dataclass(frozen=True)
class TaggerConfig:
    input_width: int
    hidden_width: int
    dropout: float
    layer_count: int = 2


STUDENT_CONFIG = TaggerConfig(input_width=96, hidden_width=80, dropout=0.05)


@dataclass(frozen=True)
class ReaderTrainingConfig:
    encoder: str = "google-bert/bert-base-chinese"
    teacher_layers: int | None = None  # keeps only the encoder's first layers
    teacher_epochs: int = 8
    teacher_batch_tokens: int = 4096
    transfer_rows: int = 400_000
    student_steps: int = 10_000
    student_batch_tokens: int = 16_384
    student_dropout: float = 0.05
    student_learning_rate: float = 6e-3
    # If set, the teacher labels each written row once, and the transfer set recombines those labels.
    labels_corpus_only: bool = False
    # Multiplies the trained student's logits, which a weak teacher's soft targets leave underconfident.
    logit_scale: float = 1.0
    continues_starter: bool = False  # the student starts from the starter's weights
    seed: int = 0


# For a CPU, where labelling the whole transfer set would take days.
STARTER_READER_CONFIG = ReaderTrainingConfig(
    teacher_layers=6,
    teacher_epochs=1,
    teacher_batch_tokens=1024,
    student_steps=20_000,
    student_batch_tokens=2000,
    student_dropout=0.15,
    student_learning_rate=4e-3,
    labels_corpus_only=True,
    logit_scale=1.5,
    continues_starter=True,
)
# For a CPU. The student learns from the labels alone, and BERT provides only its character vectors.
NO_TEACHER_CONFIG = ReaderTrainingConfig(
    teacher_epochs=0,
    transfer_rows=500_000,
    student_steps=22_000,
    student_batch_tokens=2000,
    student_dropout=0.15,
)
