"""The settings of one training run."""

from dataclasses import dataclass, field

from model_export.training.student_config import StudentConfig


@dataclass(frozen=True)
class TrainingConfig:
    generator: str = "google-bert/bert-base-chinese"
    encoder_layers: int = 4  # taken from a BERT; a BART keeps all of its own
    decoder_layers: int = 2
    words: int = 3000  # added to the vocabulary, at most
    observer: str = "trained"  # on the training texts; or `none`, or a causal language model's name
    epochs: int = 3
    rows_a_step: int = 16
    rate: float = 1e-4
    # If set, the generator is only the teacher of this model. Its checkpoint name omits this field.
    student: StudentConfig | None = field(default=None, repr=False)


PRESETS = {
    "full": TrainingConfig(),
    "starter": TrainingConfig(
        encoder_layers=8,
        words=2500,
        observer="none",
        epochs=5,
        rows_a_step=32,
        student=StudentConfig(
            width=256, encoder_layers=4, decoder_layers=2, steps=14_000, variant_count=50_000
        ),
    ),
}
