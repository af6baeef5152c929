"""The settings of one training run."""

from dataclasses import dataclass

from model_export.training.student_config import StudentConfig


@dataclass(frozen=True)
class TrainingConfig:
    encoder: str = "google-bert/bert-base-chinese"
    layers: int = 6  # the number of encoder layers to keep, from the lowest
    rate: float = 8e-5  # the encoder's learning rate
    tagger_epochs: int = 4
    epochs: int = 4  # for the selector
    summary_characters: int | None = None  # by default, the median of the training summaries
    tagger_batch_size: int = 8
    section_batch_size: int = 4  # passages with section labels, in each step of the tagger
    composed_report_count: int = 400  # built-in investigation reports, which teach the sections
    selector_width: int = 256
    entity_graph: bool = True
    # Set it if the texts with summaries are no investigation reports. They then count as having no sections,
    # and the summary of an investigation report starts from the key sentence of each section.
    summary_by_section: bool = False
    student: StudentConfig | None = None  # if set, the tagger is only the teacher of this model


TERM_LIST_CONFIG = TrainingConfig(tagger_epochs=1)  # term matching annotates enough text for one epoch
PRESETS = {
    "full": TERM_LIST_CONFIG,
    "starter": TrainingConfig(
        layers=8,
        rate=6e-5,
        tagger_epochs=4,
        epochs=2,
        tagger_batch_size=32,
        section_batch_size=16,
        composed_report_count=1500,
        selector_width=128,
        summary_by_section=True,
        student=StudentConfig(
            width=192, encoder_layers=4, decoder_layers=0, steps=8000, variant_count=6000, batch_size=96
        ),
    ),
}
