"""The record of an investigation report."""

from typing import Literal, NotRequired, TypedDict

from streamer.schema.envelope import Envelope, Probability, TaskFields


class QuotedSpan(TypedDict):
    start: int
    end: int
    text: str
    """The input's text from `start` up to `end`, which count characters from 0."""


class Sentence(QuotedSpan):
    score: Probability


class Entity(QuotedSpan):
    type: str
    """One of the types that the model was trained with."""


class Sections(TypedDict):
    """Each sentence's `score` is the probability that it belongs to the section."""

    概况: list[Sentence]
    """What happened, and the toll."""
    原因: list[Sentence]
    """The causes."""
    责任: list[Sentence]
    """The responsibility and the penalties."""
    整改措施: list[Sentence]
    """The measures and the recommendations."""


class ReportFields(TaskFields):
    summary: str
    """The chosen sentences, joined."""
    sentences: list[Sentence]
    entities: list[Entity]
    """Every mention, in the order of the text."""
    sections: NotRequired[Sections]
    """Absent, like `toll`, if the model was trained without sections."""
    toll: NotRequired[Sentence | None]
    """The sentence that states the casualties or the loss, if one was found."""


class ReportRecord(Envelope, ReportFields):
    """A summarised investigation report."""

    schema: Literal["report.v1"]
