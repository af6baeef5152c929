"""Generates incident reports from templates, each labelled with the event that it describes."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from typing import Literal

from model_export.datasets.templates import TemplateSet
from streamer.tasks.incidents.events import NOT_REAL, ROUTINE, UNSPECIFIED

_TEMPLATE_DIRECTORY = Path(__file__).parent / "templates"
_STATIONS = Path(__file__).parents[2] / "commands" / "corpus" / "stations.txt"
_PARAPHRASES = Path(__file__).parent / "paraphrases.txt"
TRIAL_REPORTS = Path(__file__).parent / "trial_reports.jsonl"  # in free wording; never trained on
_NOT_EVENTS = {"obstacle", "lineside", "cargo", "authority", "stock_fault", "fixed_fault", "real_despite"}
# Events with more varied wording get more rows.
_WEIGHTS = {ROUTINE: 4, NOT_REAL: 3} | dict.fromkeys(
    [UNSPECIFIED, "train_derailment", "train_strike", "stock_failure", "fixed_failure", "indiscipline"], 2
)
_HELD_OUT_EVERY = 4
_WRITTEN_ONLY_EVENTS = ("blocked_section", "shunting_beyond_limit", "route_changed")

TemplatePartition = Literal["all", "training", "held_out"]


@dataclass(frozen=True)
class EventExample:
    text: str
    events: tuple[str, ...]  # several where a label allows any of them


def load_stations() -> list[str]:
    listed = _STATIONS.read_text(encoding="utf-8")
    return [line for line in listed.splitlines() if line and not line.startswith("#")]


def list_events() -> list[str]:
    return [*IncidentGenerator().events, *_WRITTEN_ONLY_EVENTS]


@cache
def load_synonyms() -> tuple[dict[str, list[str]], re.Pattern[str]]:
    """Returns each word's group of synonyms, and a pattern that finds those words."""
    groups = [line.split() for line in _PARAPHRASES.read_text(encoding="utf-8").splitlines()[1:]]
    synonyms = {word: group for group in groups for word in group if len(word) > 1}
    return synonyms, re.compile("|".join(sorted(synonyms, key=len, reverse=True)))


class IncidentGenerator:
    """`wording` selects a partition of each event's templates, so that a test can use held-out wording."""

    def __init__(self, wording: TemplatePartition = "all") -> None:
        self._templates = TemplateSet(_TEMPLATE_DIRECTORY.glob("*.txt"))
        parts = TemplateSet([_TEMPLATE_DIRECTORY / "parts.txt"]).lines
        self.events = [name for name in self._templates.lines if name not in {*parts, *_NOT_EVENTS}]
        self._accidents = [event for event in self.events if event not in (ROUTINE, NOT_REAL, UNSPECIFIED)]
        self._templates.lines["station"] = load_stations()
        self._synonyms, self._replaceable = load_synonyms()
        if wording != "all":
            for event in self.events:
                self._templates.lines[event] = [
                    line
                    for number, line in enumerate(self._templates.lines[event], 1)
                    if (number % _HELD_OUT_EVERY == 0) == (wording == "held_out")
                ]

    def generate_examples(self, row_count: int, seed: int) -> list[EventExample]:
        random = Random(seed)
        chosen = random.choices(self.events, [_WEIGHTS.get(event, 1) for event in self.events], k=row_count)
        return [
            EventExample(self._replace_synonyms(self.generate_report(event, random), random), (event,))
            for event in chosen
        ]

    def generate_description(self, event: str, random: Random) -> str:
        """What happened, with no opening and no consequences."""
        return self._replace_synonyms(self._templates.sample_section(event, random), random)

    def _replace_synonyms(self, text: str, random: Random) -> str:
        return self._replaceable.sub(
            lambda word: random.choice(self._synonyms[word[0]]) if random.random() < 0.25 else word[0], text
        )

    def generate_report(self, event: str, random: Random) -> str:
        core = self._templates.sample_section(event, random)
        if event == NOT_REAL:
            core = core.replace(
                "@",
                self._add_consequences(
                    self._templates.sample_section(random.choice(self._accidents), random), random
                ),
            )
        elif event != ROUTINE:
            core = self._add_consequences(core, random)
            if random.random() < 0.04:
                core = self._templates.sample_section("real_despite", random).replace("@", core)
            elif random.random() < 0.12:  # one accident among a day's routine
                core = "。".join(random.sample([core, self._templates.sample_section(ROUTINE, random)], 2))
        elif random.random() < 0.3:
            core += "。" + self._templates.sample_section(ROUTINE, random)
        if random.random() < 0.2:
            return core + (
                self._templates.sample_section("question", random) if random.random() < 0.5 else ""
            )
        before = self._sample_sections(["opening"], random.choice([0, 1, 1, 2]), random)
        length = random.choice([0, 0, 1, 1, 2, 3, 4, 8] if event != ROUTINE else [0, 0, 1])
        after = self._sample_sections(["aftermath", "aftermath", "detail", "spared"], length, random)
        return "".join(before) + "。".join([core, *after]) + "。"

    def _add_consequences(self, core: str, random: Random) -> str:
        """Any consequence may follow any event, so that the model learns to ignore consequences."""
        sections = ["harm", "effect", "effect", "wreck", "spared", "aftermath", "detail"]
        clauses = [core, *self._sample_sections(sections, random.choice([0, 0, 1, 1, 2, 3, 4]), random)]
        if random.random() < 0.15:
            random.shuffle(clauses)
        return "，".join(clauses)

    def _sample_sections(self, sections: list[str], count: int, random: Random) -> list[str]:
        return [self._templates.sample_section(random.choice(sections), random) for _ in range(count)]
