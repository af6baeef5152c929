"""Reads investigation reports whose sentences are labelled with their sections."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import orjson
from numpy.typing import NDArray

from model_export.datasets.labelled_rows import DEFAULT_FILE_OPTIONS, Fields, read_labelled_rows
from streamer.formats.readers.reading import FileOptions
from streamer.pipeline.key_names import get_spellings
from streamer.tasks.labels import parse_split
from streamer.tasks.reports.document import ReportDocument
from streamer.tasks.reports.sections import LABELS, SECTION_NAMES, TOLL
from streamer.text.normalization import normalize_characters

_COLUMN_NAMES = {"text": get_spellings("reports")["text"], "sections": (), TOLL: ("伤亡",), "split": ()}
_FORMAT_ERROR = (
    f"a row needs `sections`: an object that maps any of {', '.join(SECTION_NAMES)} to a list of sentences"
)


@dataclass(frozen=True)
class LabelledReport:
    text: str
    quotations: dict[str, list[str]]  # by label
    split: str = "train"

    def label_characters(self, document: ReportDocument) -> NDArray[np.bool_]:
        """Returns a row for each character of `document.text`, and a column for each of LABELS."""
        labels = np.zeros((len(document.text), len(LABELS)), np.bool_)
        for label, quotations in self.quotations.items():
            for quotation in quotations:
                for match in re.finditer(re.escape(_normalize_quotation(quotation)), document.text):
                    labels[slice(*match.span()), LABELS.index(label)] = True
        return labels

    def label_sentences(self, document: ReportDocument) -> NDArray[np.bool_]:
        """A sentence has a label if a quotation with that label overlaps it."""
        starts = [start for start, _ in document.sentences]
        return np.logical_or.reduceat(self.label_characters(document), starts)


def read_labelled_reports(
    path: Path, file_options: FileOptions = DEFAULT_FILE_OPTIONS
) -> list[LabelledReport]:
    return read_labelled_rows(path, _parse_labelled_report, _COLUMN_NAMES, file_options)


def _parse_labelled_report(row: Fields) -> LabelledReport:
    sections = row.get("sections")
    if isinstance(sections, str) and sections.lstrip().startswith("{"):  # a table's cell
        sections = orjson.loads(sections)
    if not isinstance(sections, dict) or not set(sections) <= set(SECTION_NAMES):
        raise ValueError(_FORMAT_ERROR)
    text = _normalize_quotation(row["text"])
    quotations = {
        label: _parse_quotations(label, value, text)
        for label, value in {**sections, TOLL: row.get(TOLL)}.items()
    }
    return LabelledReport(row["text"], quotations, parse_split(row))


def _parse_quotations(label: str, value: object, text: str) -> list[str]:
    quotations: Sequence[object] = value if isinstance(value, list) else [value] if value else []
    for number, quotation in enumerate(quotations, 1):
        if (
            not isinstance(quotation, str)
            or not quotation.strip()
            or _normalize_quotation(quotation) not in text
        ):
            raise ValueError(f"sentence {number} of `{label}` is not a quotation from `text`")
    return list(map(str, quotations))


def _normalize_quotation(quotation: str) -> str:
    return "".join(normalize_characters(quotation).split())
