"""Generates regular reports and forms, so that the tagger sees every ordinary combination of facts."""

from dataclasses import replace
from pathlib import Path
from random import Random

from model_export.datasets.templates import TemplateSet
from model_export.incidents.corpus.generator import IncidentGenerator
from model_export.incidents.corpus.written_reports import parse_written_report
from model_export.incidents.reader.examples import (
    EXCLUDED_COLUMN,
    IN_SCOPE_COLUMN,
    ReaderExample,
    convert_written_report,
    create_unlabelled_example,
    encode_kind,
    join_examples,
)
from streamer.tasks.incidents.events import NOT_REAL, ROUTINE, TRAIN_DERAILMENT
from streamer.tasks.incidents.reading.roles import ReportKind
from streamer.tasks.incidents.rule_table import RuleTable

_CONSEQUENCES = Path(__file__).parent.parent / "corpus" / "consequences.txt"
_NOTATION = str.maketrans("¦⟨⟩", "|{}")
_FACT_GROUPS = ("casualties", "casualties", "loss", "closure", "delay", "damage", "aside")
_IMPACTS = (
    "train_strike",
    "train_strike",
    "train_collision",
    "train_fire",
    "shunting_collision",
    "obstacle_hit",
)
_FORM_SHARE, _RULE_WORDING_SHARE = 0.25, 0.2


class ReportGenerator:
    def __init__(self) -> None:
        self._events, self._templates = IncidentGenerator(), TemplateSet([_CONSEQUENCES])
        self._rule_texts: dict[str, list[str]] = {}
        for rule in RuleTable().rules:
            for event in () if any(rule.when) else rule.events:
                self._rule_texts.setdefault(event, []).append(rule.text)

    def generate_example(self, random: Random) -> ReaderExample:
        event = random.choice(random.choice([self._events.events, _IMPACTS, [TRAIN_DERAILMENT]]))
        if event in (NOT_REAL, ROUTINE):
            return self._generate_unrelated_text(event, random)
        is_form = random.random() < _FORM_SHARE
        consequences = self._generate_fields(random) if is_form else self._generate_clauses(random)
        if event == TRAIN_DERAILMENT:
            return _parse_example(
                event, self._templates.expand_line("<opening><derailed>", random) + consequences
            )
        # The event templates have no role labels, but all of their text is in scope.
        text = self._events.generate_description(event, random)
        if random.random() < _RULE_WORDING_SHARE:  # staff often report in the words of the rule
            text = random.choice(self._rule_texts.get(event, [text])) + self._templates.expand_line(
                f"{{||或{text}|（另有规定的除外）}}", random
            )
            consequences = random.choice([consequences, "。"])
        description = create_unlabelled_example(text, event)
        description.targets[:, IN_SCOPE_COLUMN] = 1
        labelled = _parse_example(event, consequences)
        return join_examples(labelled, [description, labelled])

    def _generate_unrelated_text(self, event: str, random: Random) -> ReaderExample:
        example = create_unlabelled_example(self._events.generate_report(event, random), event)
        if event == ROUTINE:
            return replace(example, kinds=encode_kind(ReportKind.UNRELATED))
        example.targets[:, EXCLUDED_COLUMN] = 1
        return example

    def _generate_clauses(self, random: Random) -> str:
        groups = dict.fromkeys(random.sample(_FACT_GROUPS, random.choice([0, 1, 1, 2, 2, 3, 4])))
        clauses = (
            random.choice("，，，。") + self._templates.sample_section(group, random) for group in groups
        )
        return "".join(clauses) + "。"

    def _generate_fields(self, random: Random) -> str:
        lines = random.sample(self._templates.lines["field"], random.randint(2, 6))
        fields = [self._templates.expand_line(line, random) for line in lines]
        extra_field = self._templates.sample_section("exclusive_field", random)
        # A second statement of a measure would make the labels ambiguous.
        if random.random() < 0.4 and not ("¦d" in extra_field and any("¦d" in field for field in fields)):
            fields.insert(random.randrange(len(fields)), extra_field)
        return "。" + "；".join(fields) + random.choice(["", "。"])


def _parse_example(event: str, marked_text: str) -> ReaderExample:
    return convert_written_report(parse_written_report(f"{event} r N {marked_text.translate(_NOTATION)}"))
