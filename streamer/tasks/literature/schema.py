"""The record of a technical abstract."""

from typing import Literal

from streamer.schema.envelope import Envelope, TaskFields


class LiteratureFields(TaskFields):
    summary: str


class LiteratureRecord(Envelope, LiteratureFields):
    """A summarised abstract."""

    schema: Literal["literature.v1"]
