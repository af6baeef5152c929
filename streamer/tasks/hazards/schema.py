"""The record of an inspection finding."""

from typing import Literal, NotRequired, TypedDict

from streamer.schema.envelope import Envelope, Probability, TaskFields


class RoutedLabel(TypedDict):
    label: str | None
    department: str | None
    role: str | None


class Alternative(RoutedLabel):
    probability: Probability


class HazardFields(TaskFields, RoutedLabel):
    alternatives: list[Alternative]
    novel: bool
    """The finding fits none of the model's labels, so `label` is null."""
    library: str
    """The version of the problem library."""
    library_hash: NotRequired[str]
    """The content hash of the problem library. Records of release 0.1.0 do not have it."""


class HazardRecord(Envelope, HazardFields):
    """A classified inspection finding."""

    schema: Literal["hazard.v1"]
