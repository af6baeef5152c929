"""Reads a file of texts with entity annotations."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import orjson

from model_export.datasets.labelled_rows import DEFAULT_FILE_OPTIONS, Fields, read_labelled_rows
from model_export.datasets.summaries import get_summary_column_names
from streamer.formats.readers.reading import FileOptions
from streamer.pipeline.key_names import get_spellings
from streamer.tasks.labels import normalize_label, parse_split
from streamer.tasks.reports.document import ReportDocument, split_document
from streamer.tasks.reports.tagger import EntityMention

_COLUMN_NAMES = {"text": get_spellings("reports")["text"], "entities": ("实体",), "split": ()}
_FORMAT_ERROR = 'a row needs `entities`: a list such as [{"start": 0, "end": 3, "type": "equipment"}], or []'


@dataclass(frozen=True)
class AnnotatedDocument:
    document: ReportDocument
    mentions: list[EntityMention]  # sorted, with offsets into `document.text`
    split: str = "train"


def read_annotated_documents(
    path: Path, file_options: FileOptions = DEFAULT_FILE_OPTIONS
) -> list[AnnotatedDocument]:
    return read_labelled_rows(path, _parse_annotated_row, _COLUMN_NAMES, file_options)


def detect_label_kind(path: Path, file_options: FileOptions) -> str:
    """Returns the first of `summary`, `sections` and `entities` that a row has, or else `summary`."""
    names = {**get_summary_column_names("reports"), **_COLUMN_NAMES, "sections": ()}
    rows = read_labelled_rows(path, dict, names, file_options)
    kinds = ("summary", "sections", "entities")
    return next((kind for kind in kinds if any(row.get(kind) not in (None, "") for row in rows)), "summary")


def _parse_annotated_row(row: Fields) -> AnnotatedDocument:
    entities, document = row.get("entities"), split_document(row["text"])
    if isinstance(entities, str) and entities.lstrip().startswith("["):  # a table's cell
        entities = orjson.loads(entities)
    if not isinstance(entities, list) or not document.text:
        raise ValueError(_FORMAT_ERROR)
    mentions = sorted({_parse_mention(entity, row["text"], document) for entity in entities})
    if any(one.end > other.start for one, other in pairwise(mentions)):
        raise ValueError("two entities overlap, and the tagger gives each character one tag")
    return AnnotatedDocument(document, mentions, parse_split(row))


def _parse_mention(entity: Any, text: str, document: ReportDocument) -> EntityMention:
    match entity:
        case {"start": int(start), "end": int(end), "type": kind} if name := normalize_label(kind):
            first, last = document.offsets.searchsorted((start, end)).tolist()
            if (
                start < 0
                or end > len(text)
                or first >= last
                or entity.get("text", text[start:end]) != text[start:end]
            ):
                raise ValueError(
                    f"the entity at {start} to {end} does not match the text. "
                    "Count characters from 0, and let `end` be one past the last"
                )
            return EntityMention(first, last, name)
    raise ValueError(_FORMAT_ERROR)
