"""Composes labelled investigation reports from the written ones, in varied layouts.

In `investigations/*.txt`, an empty line separates reports. Each line is a part code, a space and sentences.
A `+` and a second code mark sentences that serve as both parts.
"""

import re
from collections import defaultdict
from functools import cache
from itertools import groupby
from pathlib import Path
from random import Random
from typing import NamedTuple

from model_export.datasets.templates import TemplateSet
from model_export.reports.section_labels import LabelledReport
from streamer.tasks.reports.sections import LABELS, TOLL

_DIRECTORY = Path(__file__).parent
# The other parts belong to no section: title, preface, background, rescue, findings and closing.
_PART_LABELS = {
    "event": ("概况",),
    "toll": ("概况", TOLL),
    "cause": ("原因",),
    "blame": ("责任",),
    "measure": ("整改措施",),
}
_PART_CODES = {
    "T": "title",
    "p": "preface",
    "b": "background",
    "e": "event",
    "t": "toll",
    "s": "rescue",
    "f": "finding",
    "c": "cause",
    "r": "blame",
    "m": "measure",
    "z": "closing",
}
_UNHEADED_PARTS = ("title", "preface", "closing")
_DEV_INTERVAL = 6
_SENTENCE = re.compile(r"[^。]+。?")
_NUMERALS = "一二三四五六七八九十"
_HEADING_FORMATS = (
    *("{numeral}、{name}\n", "{numeral}、{name}\n", "（{numeral}）{name}\n", "{number}. {name}\n"),
    *("{number} {name}\n", "第{numeral}部分 {name}\n", "{name}\n", "{name}：\n", "【{name}】", "{name}："),
    *("{numeral}、{name}。", "{numeral}、{name} "),
)
_ITEM_FORMATS = (
    "{number}.",
    "{number}、",
    "（{number}）",
    "（{numeral}）",
    "{numeral}是",
    "第{numeral}，",
    "- ",
)


class Sentence(NamedTuple):
    parts: tuple[str, ...]
    text: str


@cache
def read_written_reports(split: str) -> list[list[Sentence]]:
    """Every sixth report is in the `dev` split."""
    files = sorted((_DIRECTORY / "investigations").glob("*.txt"))
    blocks = [block for file in files for block in file.read_text(encoding="utf-8").strip().split("\n\n")]
    return [
        [
            Sentence(tuple(_PART_CODES[code] for code in codes.split("+")), text)
            for codes, line in (line.split(" ", 1) for line in block.splitlines())
            for text in _SENTENCE.findall(line)
        ]
        for index, block in enumerate(blocks, 1)
        if (index % _DEV_INTERVAL == 0) == (split == "dev")
    ]


def compose_reports(train_count: int, seed: int = 0) -> list[LabelledReport]:
    """Returns `train_count` recombined training reports, and each dev report in four layouts."""
    composer = _ReportComposer(Random(seed))
    return [
        *(composer.format_report(composer.recombine_sentences(), "train") for _ in range(train_count)),
        *(composer.format_report(report, "dev") for report in read_written_reports("dev") * 4),
    ]


class _ReportComposer:
    def __init__(self, random: Random) -> None:
        self._random, self._reports = random, read_written_reports("train")
        self._templates = TemplateSet([_DIRECTORY / "investigation_templates.txt"])
        self._texts: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        for report in self._reports:
            for parts, text in report:
                self._texts[parts].append(text)

    def recombine_sentences(self) -> list[Sentence]:
        """Takes the outline of a written report, and omits, moves, repeats and replaces its parts."""
        random = self._random
        runs = [list(run) for _, run in groupby(random.choice(self._reports), lambda each: each.parts)]
        runs = [run for run in runs if random.random() > 0.1] or runs
        if random.random() < 0.3:
            moved_run = runs.pop(random.randrange(len(runs)))
            runs.insert(random.randint(0, len(runs)), moved_run)
        for part in ("preface", "background", "rescue", "finding"):
            if random.random() < 0.25:
                runs.insert(random.randint(0, len(runs)), [self._sample_sentence((part,))])
        replaced_share, max_added_count = random.random(), random.choice((0, 1, 2, 5))
        sentences = []
        for run in runs:
            parts = run[0].parts
            sentences += [
                self._sample_sentence(parts) if random.random() < replaced_share else sentence
                for sentence in run[: random.choice((1, len(run), len(run)))]
            ]
            if len(parts) == 1 and parts[0] not in ("toll", *_UNHEADED_PARTS):
                sentences += [self._sample_sentence(parts) for _ in range(random.randint(0, max_added_count))]
        return sentences

    def _sample_sentence(self, parts: tuple[str, ...]) -> Sentence:
        random = self._random
        if len(parts) == 1 and random.random() < 0.4:
            return Sentence(parts, self._templates.sample_section(parts[0], random))
        first, second = (random.choice(self._texts[parts]).split("，") for _ in range(2))
        if len(parts) == 1 and random.random() < 0.4:
            first = first[: random.randint(1, len(first))] + second[random.randrange(len(second)) :]
        elif len(parts) == 1 and random.random() < 0.15:
            first += second
        return Sentence(parts, re.sub("。(?=，)", "", "，".join(first)))

    def format_report(self, sentences: list[Sentence], split: str) -> LabelledReport:
        random = self._random
        heading_format = random.choice(_HEADING_FORMATS) if random.random() < 0.55 else ""
        separator = random.choice(("\n", "\n", "\n\n", "\n　　", *(() if "\n" in heading_format else ("",))))
        groups = {part: part for part in _PART_CODES.values()}  # parts in one group share a heading
        if random.random() < 0.6:
            groups["toll"] = "event"
        if random.random() < 0.15:
            groups["blame"] = "cause"
        paragraphs: list[str] = []
        heading_count = 0
        for part, run in groupby(sentences, lambda each: groups[each.parts[0]]):
            paragraph = self._format_paragraph(part, [sentence.text for sentence in run])
            if heading_format and part not in _UNHEADED_PARTS:
                name = self._templates.sample_section(f"{part}_heading", random)
                paragraph = _format_number(heading_format, heading_count, name) + paragraph
                heading_count += 1
            paragraphs.append(paragraph + ("" if paragraph.endswith("。") or separator else "\n"))
        quotations: dict[str, list[str]] = {label: [] for label in LABELS}
        for parts, text in sentences:
            for label in {label for part in parts for label in _PART_LABELS.get(part, ())}:
                quotations[label].append(text.rstrip("。"))
        return LabelledReport(separator.join(paragraphs), quotations, split)

    def _format_paragraph(self, part: str, texts: list[str]) -> str:
        random = self._random
        if part not in ("cause", "blame", "measure", "finding") or len(texts) < 2 or random.random() < 0.55:
            return "".join(text if text.endswith("。") else f"{text}\n" for text in texts).rstrip()
        item_format, end = random.choice(_ITEM_FORMATS), random.choice(("。", "。\n", "。\n", "；\n"))
        items = (_format_number(item_format, index) + text.rstrip("。") for index, text in enumerate(texts))
        lead = self._templates.sample_section(f"{part}_lead", random) if random.random() < 0.3 else ""
        return f"{lead}{end.join(items)}。"


def _format_number(number_format: str, index: int, name: str = "") -> str:
    return number_format.format(number=index + 1, numeral=_NUMERALS[index % len(_NUMERALS)], name=name)
