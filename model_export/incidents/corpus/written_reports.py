"""Parses the written corpus. docs/guides/incident-training.md describes its notation."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from streamer.tasks.incidents.fact_labels import LabelledMention
from streamer.tasks.incidents.reading.roles import Relation, ReportKind, Role
from streamer.tasks.incidents.schema import GRADES

WRITTEN_DIRECTORY = Path(__file__).parent / "written"
VALIDATION_WRITERS = ("validation",)  # never trained on
_ROLE_CODES = "d s l j m k e v p i y u xd xs xc xl xm xu t b o g r z T P F @ 2 S H K"
_ROLES = dict(zip(_ROLE_CODES.split(), list(Role)[1:], strict=True))
_RELATIONS = dict(zip(("?", "", "&", "+"), Relation, strict=True))
_KINDS = dict(zip("rfwn", ReportKind, strict=True))
_GRADES = dict(zip("NDCBARMX", GRADES, strict=True))
_MARKUP = re.compile(r"\[([^\[\]{}|]+)\|(x?[A-Za-z@2])([&+?]?)(?:=([0-9]+))?\]|[{}]")
_WHITE_SPACE = str.maketrans("⏎⇥", "\n\t")


@dataclass(frozen=True)
class WrittenReport:
    text: str
    event: str
    kind: ReportKind
    grade: str
    mentions: list[LabelledMention]
    excluded_spans: list[tuple[int, int]]  # out of scope


def list_writers() -> list[str]:
    return sorted(path.stem for path in WRITTEN_DIRECTORY.glob("*.txt"))


def read_written_reports(writers: Collection[str]) -> list[WrittenReport]:
    return [
        parse_written_report(line)
        for writer in sorted(writers)
        for line in (WRITTEN_DIRECTORY / f"{writer}.txt").read_text(encoding="utf-8").split("\n")
        if line and not line.startswith("#")
    ]


def parse_written_report(line: str) -> WrittenReport:
    event, kind, grade, marked_text = line.translate(_WHITE_SPACE).split(" ", 3)
    text, offset, scope_start = "", 0, 0
    mentions, excluded_spans = [], []
    for markup in _MARKUP.finditer(marked_text):
        text, offset = text + marked_text[offset : markup.start()], markup.end()
        if markup[0] == "{":
            scope_start = len(text)
        elif markup[0] == "}":
            excluded_spans.append((scope_start, len(text)))
        else:
            words, role, relation, count = markup.groups()
            span = len(text), len(text) + len(words)
            mentions.append(
                LabelledMention(span, _ROLES[role], _RELATIONS[relation], int(count) if count else None)
            )
            text += words
    return WrittenReport(
        text + marked_text[offset:], event, _KINDS[kind], _GRADES[grade], mentions, excluded_spans
    )
