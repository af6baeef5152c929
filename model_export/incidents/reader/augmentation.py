"""Recombines labelled examples into new ones whose labels follow from how they were made."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from random import Random

import numpy as np

from model_export.datasets.templates import TemplateSet
from model_export.incidents.corpus.generator import load_synonyms
from model_export.incidents.reader.examples import (
    EXCLUDED_COLUMN,
    IN_SCOPE_COLUMN,
    RELATION_COLUMNS,
    ROLE_COLUMNS,
    SCOPE_COLUMNS,
    ReaderExample,
    encode_kind,
    join_examples,
)
from streamer.tasks.incidents.events import NOT_REAL, ROUTINE
from streamer.tasks.incidents.reading.report import NormalizedReport
from streamer.tasks.incidents.reading.roles import MEASURE_ROLES, TIME_ROLES, ReportKind, Role
from streamer.tasks.incidents.reading.tagger import WINDOW_LENGTH, mask_digits

_FRAMES = Path(__file__).parent.parent / "corpus" / "frames.txt"
_CLAUSE = re.compile(r"[^,。;]+[,。;]?")
_FIELD = re.compile(r"[^;]+;")
_SMALL_NUMBER = re.compile(r"(?<![3.:A-Z+])(?:3{1,2}|[一二两三四五六七八九十]{1,2})(?=[人名辆节位台])")
_SMALL_NUMBERS = "3 3 3 3 3 33 33 333 两 三 四 五 六 七 九 十二 二十 三十五".split()
_SWAPPED_ROLES = frozenset((*TIME_ROLES, Role.LOCATION, Role.TRAIN_NUMBER, Role.DANGEROUS_GOODS))
_CASUALTY_ROLES = frozenset((*MEASURE_ROLES[: Role.CASUALTIES], Role.NO_CASUALTIES))
_MAX_NEIGHBOUR_LENGTH = 90
_COMMON_LABEL_SHARE, _MAX_WEIGHT = 0.15, 3


class ExampleAugmenter:
    def __init__(self, examples: Sequence[ReaderExample], similar_characters: dict[str, str]) -> None:
        self._examples, self._similar_characters = examples, similar_characters
        has_label = np.array(
            [(example.targets[:, : RELATION_COLUMNS.stop] > 0.5).any(0) for example in examples]
        )
        label_weights = np.clip(np.sqrt(_COMMON_LABEL_SHARE / has_label.mean(0).clip(1e-6)), 1, _MAX_WEIGHT)
        self._cumulative_weights = (has_label * label_weights).max(1).clip(1).cumsum().tolist()
        self._frames = TemplateSet([_FRAMES])
        self._synonyms, self._replaceable = load_synonyms()
        self._unrelated = [
            example
            for example in examples
            if example.kinds.argmax() == ReportKind.UNRELATED and len(example.text) <= _MAX_NEIGHBOUR_LENGTH
        ]
        self._stretches: dict[int, list[ReaderExample]] = defaultdict(list)
        self._clauses: list[tuple[ReaderExample, set[int]]] = []
        for example in examples:
            for role, stretch in _split_roles(example):
                if role in _SWAPPED_ROLES:
                    self._stretches[role].append(stretch)
            for clause in (
                _split_matches(example, _CLAUSE)[1:] if example.kinds.argmax() == ReportKind.REPORT else ()
            ):
                roles = _list_roles(clause)
                if (
                    roles
                    and roles <= {*MEASURE_ROLES} - {Role.DERAILED, Role.DERAILED_POSITION}
                    and len(clause.text) < 25
                ):
                    self._clauses.append((clause, roles))

    def sample_examples(self, row_count: int, random: Random) -> list[ReaderExample]:
        """Returns augmented examples. Those with a rare role or relation are drawn more often."""
        chosen = random.choices(self._examples, cum_weights=self._cumulative_weights, k=row_count)
        return [self.augment_example(example, random) for example in chosen]

    def augment_example(self, example: ReaderExample, random: Random) -> ReaderExample:
        steps = (
            (0.4, self._swap_stretches),
            (0.3, self._shuffle_fields),
            (0.12, self._add_fact_clause),
            (0.4, self._replace_words),
            (0.08, self._frame_as_unreal),
            (0.22, self._add_unrelated_text),
            (0.6, self._add_noise),
        )
        for probability, step in steps:
            if random.random() < probability:
                augmented = step(example, random)
                example = augmented if 0 < len(augmented.text) <= WINDOW_LENGTH else example
        return example

    def _swap_stretches(self, example: ReaderExample, random: Random) -> ReaderExample:
        parts = [
            random.choice(self._stretches[role])
            if role in _SWAPPED_ROLES and self._stretches[role]
            else stretch
            for role, stretch in _split_roles(example)
        ]
        return join_examples(example, parts)

    def _shuffle_fields(self, example: ReaderExample, random: Random) -> ReaderExample:
        if example.text.count(":") < 3:
            return example
        fields = _split_matches(join_examples(example, [example, _create_plain_text(";", example)]), _FIELD)
        return join_examples(example, random.sample(fields, len(fields)) or [example])

    def _add_fact_clause(self, example: ReaderExample, random: Random) -> ReaderExample:
        if not (example.is_report and self._clauses):
            return example
        clause, roles = random.choice(self._clauses)
        present_roles = _list_roles(example)
        if roles & present_roles or (roles & _CASUALTY_ROLES and present_roles & _CASUALTY_ROLES):
            return example
        return self._join_sentences(example, [example, clause], random.choice("。;"))

    def _replace_words(self, example: ReaderExample, random: Random) -> ReaderExample:
        for pattern in (self._replaceable, _SMALL_NUMBER):
            parts, offset = [], 0
            for match in pattern.finditer(example.text):
                if random.random() < 0.4:
                    word = random.choice(self._synonyms.get(match[0], _SMALL_NUMBERS))
                    targets = example.targets[[match.start()] * len(word)]
                    parts += [
                        example.slice_characters(offset, match.start()),
                        replace(example, text=word, targets=targets),
                    ]
                    offset = match.end()
            example = join_examples(example, [*parts, example.slice_characters(offset, len(example.text))])
        return example

    def _frame_as_unreal(self, example: ReaderExample, random: Random) -> ReaderExample:
        """The roles stay, so that a wrongly excluded report still has its figures for `max_grade`."""
        if example.kinds.argmax() != ReportKind.REPORT or len(example.text) > _MAX_NEIGHBOUR_LENGTH:
            return example
        section = random.choice(["unrelated", "unrelated", "retraction", "real", "real"])
        frame = mask_digits(NormalizedReport(self._frames.sample_section(section, random)).text)
        before, after = (_create_plain_text(text, example) for text in frame.split("@"))
        body = example.slice_characters(0, len(example.text.rstrip("。")))
        framed = join_examples(example, [before, body, after])
        if section == "real":
            framed.targets[: len(before.text), SCOPE_COLUMNS] = 0
            framed.targets[len(framed.text) - len(after.text) :, SCOPE_COLUMNS] = 0
            return framed
        framed.targets[:, SCOPE_COLUMNS] = 0, 1
        return replace(framed, kinds=encode_kind(ReportKind[section.upper()]), event=NOT_REAL)

    def _add_unrelated_text(self, example: ReaderExample, random: Random) -> ReaderExample:
        """A real report stays real, whatever precedes or follows it."""
        if not self._unrelated:
            return example
        parts = [example]
        for _ in range(random.choice([1, 1, 1, 2, 3])):
            neighbour = random.choice(self._unrelated)
            if random.random() < 0.25:
                neighbour = _create_plain_text(
                    mask_digits(NormalizedReport(self._frames.sample_section("neighbour", random)).text),
                    example,
                )
                neighbour.targets[:, SCOPE_COLUMNS] = 0
            parts.insert(random.choice([0, len(parts)]), neighbour)
        joined = self._join_sentences(example, parts, "。")
        return replace(joined, event=None) if example.event in (NOT_REAL, ROUTINE) else joined

    def _join_sentences(
        self, template: ReaderExample, parts: list[ReaderExample], separator: str
    ) -> ReaderExample:
        separated = []
        for part in parts:
            separated += [
                part.slice_characters(0, len(part.text.rstrip(",。;"))),
                _create_plain_text(separator, part),
            ]
        return join_examples(template, separated)

    def _add_noise(self, example: ReaderExample, random: Random) -> ReaderExample:
        """Typing errors, unknown characters and lost punctuation."""
        rate, punctuation_rate = random.choice([0.02, 0.05, 0.1]), random.choice([0, 0, 0.1, 0.5])
        characters, indices = [], []
        for index, character in enumerate(example.text):
            sample = random.random()
            if character in ",;、" and sample < punctuation_rate and example.text[index - 1 : index] != "3":
                continue
            if sample < rate and character in self._similar_characters:
                character = (
                    random.choice(self._similar_characters[character]) if sample < 0.7 * rate else "\uffff"
                )
            characters.append(character)
            indices.append(index)
        if example.text.endswith("。") and random.random() < 0.5:
            del characters[-1], indices[-1]
        return replace(example, text="".join(characters), targets=example.targets[indices])


def _create_plain_text(text: str, neighbour: ReaderExample) -> ReaderExample:
    """Harmless characters, with the scope that the end of `neighbour` has."""
    targets = np.zeros((len(text), SCOPE_COLUMNS.stop), dtype=np.float16)
    targets[:, Role.HARMLESS] = 1
    is_excluded = neighbour.targets[-1, EXCLUDED_COLUMN] > 0.5
    targets[:, EXCLUDED_COLUMN if is_excluded else IN_SCOPE_COLUMN] = 1
    return replace(neighbour, text=text, targets=targets)


def _split_matches(example: ReaderExample, pattern: re.Pattern[str]) -> list[ReaderExample]:
    return [example.slice_characters(*match.span()) for match in pattern.finditer(example.text)]


def _get_roles(example: ReaderExample) -> list[int]:
    """An excluded character counts as harmless."""
    is_in_scope = example.targets[:, IN_SCOPE_COLUMN] > 0.5
    return (example.targets[:, ROLE_COLUMNS].argmax(1) * is_in_scope).tolist()


def _list_roles(example: ReaderExample) -> set[int]:
    return set(_get_roles(example)) - {Role.HARMLESS}


def _split_roles(example: ReaderExample) -> list[tuple[int, ReaderExample]]:
    stretches, start = [], 0
    for role, run in groupby(_get_roles(example)):
        end = start + len(list(run))
        stretches.append((role, example.slice_characters(start, end)))
        start = end
    return stretches
