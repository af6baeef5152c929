"""Generates command items with typing noise, and the span of every labelled value."""

from collections.abc import Callable
from pathlib import Path
from random import Random

from model_export.commands.corpus import clauses, scenarios
from model_export.commands.corpus.draft import UNTIMED, CommandDraft, find_last_index, is_in_scope
from model_export.commands.corpus.rendering import AnnotatedText, render_draft
from model_export.commands.corpus.spellings import SPELLINGS, Spellings, generate_filler
from model_export.commands.corpus.variants import generate_variant
from model_export.datasets.templates import TemplateSet
from streamer.tasks.commands.preprocessing.marks import MARK_WORDS
from streamer.tasks.commands.records.grammar import UNSUPPORTED, Clause
from streamer.tasks.commands.schema import ACTION_KINDS, RUNNING_KINDS

type OrderSource = str | Callable[[CommandDraft], str]  # a section's name without `order_`, or a scenario

TEMPLATES = Path(__file__).with_name("templates")
_SOURCE_WEIGHTS: dict[OrderSource, float] = {
    scenarios.generate_train_list: 20,
    scenarios.generate_extra_trains: 22,
    scenarios.generate_roster: 18,
    scenarios.generate_works_trains: 1.5,
    clauses.generate_clause_chain: 22,
    clauses.generate_headed_list: 4,
    **dict.fromkeys(ACTION_KINDS, 1.5),
    **dict.fromkeys(("change_origin", "lift_speed_limit", "rescue", "works", "other"), 2.5),
    **dict.fromkeys(("resume", "change_stock", "divert", "attach", "detach", "standby", "ticketing"), 3.0),
    **{"terminate": 7, "add": 14, "suspend": 6, "revoke": 6, "speed_limit": 7, "block": 3.5, "reopen": 3},
    **{"prohibit": 7, "cancel": 5, "conditional": 6, "amend": 2, "compound": 16, "except": 3, "review": 2},
    **{"reading": 11, "none": 4, "notice": 4, "sequence": 14},
}
_RUNNING_SOURCES = {*RUNNING_KINDS, "compound", clauses.generate_clause_chain}
# A following order could be read as part of these, or as governed by them.
_FINAL_SOURCES = {"none", "notice", "sequence", "review", "amend", clauses.generate_headed_list}
_SHORT_FORM_SOURCES = {*_RUNNING_SOURCES, scenarios.generate_roster, scenarios.generate_works_trains}
_PREAMBLE = "{<preamble>|<preamble>|<preamble>|<occasion>|<occasion>{准：|准|<basis><grant>}}"
_START_FIELDS = ("receipt", "start_train", "start")
_VALIDITY_FIELDS = (*_START_FIELDS, "date", "through", "overnight", "daily", "further_order")
_ESSENTIAL_CHARACTERS = {*"".join(MARK_WORDS), *"客货邻每停送"}
_PUNCTUATION = {
    "，": ("、", "；", "。", ""),
    "。": ("；", "，", ".", ""),
    "：": ("，", ""),
    "；": ("，", "。"),
}


def load_templates() -> TemplateSet:
    return TemplateSet(TEMPLATES.glob("*.txt"))


def list_characters(templates: TemplateSet) -> set[str]:
    text = "".join(line for lines in templates.lines.values() for line in lines)
    return {character for character in text if "\u4e00" <= character <= "\u9fff"}


class CommandGenerator:
    def __init__(self, spellings: Spellings = SPELLINGS) -> None:
        self._templates, self._spellings = load_templates(), spellings
        self._sources = [
            source
            for source in _SOURCE_WEIGHTS
            if not isinstance(source, str) or f"order_{source}" in self._templates.lines
        ]
        self._weights = [_SOURCE_WEIGHTS[source] for source in self._sources]

    def generate_item(self, random: Random, *, noise: bool = True) -> AnnotatedText:
        return random.choice(self.generate_minimal_pairs(random, noise=noise))

    def generate_minimal_pairs(self, random: Random, *, noise: bool = True) -> list[AnnotatedText]:
        """Returns a command, followed by up to two variants that differ from it by one phrase."""
        draft = CommandDraft(self._templates, random, spellings=self._spellings)
        text, source = self._generate_orders(draft)
        is_short = source in _SHORT_FORM_SOURCES
        preamble = draft.expand_line(_PREAMBLE) if draft.sample_bool(0.13 if is_short else 0.42) else ""
        notice = "<running_notice>" if source in _RUNNING_SOURCES else "<passenger_notice>"
        closer = (
            draft.expand_line(f"{{。|。|。|，|；}}{{<closer>|{notice}|{notice}|{notice}{{，|。}}{notice}}}")
            if draft.sample_bool(0.15 if is_short else 0.3)
            else ""
        )
        ending = random.choice(("。", "。", "。", "。", "。", "。", "", "；"))
        if preamble and draft.sample_bool(0.3):  # a modifier then precedes the preamble
            preamble, text = "", text if text.startswith(("因", "根据")) else preamble + text
        variants = [generate_variant(draft, text) for _ in range(random.choice((0, 0, 0, 1, 1, 2)))]
        items = []
        for each_draft, each_text in [(draft, text), *filter(None, variants)]:
            full_text = (
                ("" if each_text.startswith(("因", "根据")) else preamble) + each_text + closer + ending
            )
            items.append(render_draft(each_draft, _add_noise(full_text, each_draft) if noise else full_text))
        return items

    def _generate_orders(self, draft: CommandDraft) -> tuple[str, OrderSource]:
        """Returns the text of one to four orders, and the source of the first."""
        random = draft.random
        source = last_source = random.choices(self._sources, self._weights)[0]
        orders = [_generate_order(draft, source)]
        while last_source not in _FINAL_SOURCES and len(orders) < 4 and draft.sample_bool(0.16):
            other = random.choices(self._sources, self._weights)[0]
            is_related = (other in _RUNNING_SOURCES) == (source in _RUNNING_SOURCES)
            if other not in ("none", "notice", "sequence", "review") and (
                is_related or draft.sample_bool(0.25)
            ):
                orders.append(_generate_order(draft, last_source := other))
        # A condition or a time would extend to the next order of its sentence, which may have its own.
        has_scope = any(
            action.modality or {"excepted", "further_order", "end", "daily"} & action.fields.keys()
            for action in draft.actions
        )
        if len(orders) > 1 and draft.sample_bool(0.3):
            text = scenarios.join_numbered(draft, orders)
        else:
            separators = "{。|。|。同时，|。另，}" if has_scope else "{。|。|；|，|。同时，|；同时|。另，}"
            text = orders[0] + "".join(draft.expand_line(separators) + order for order in orders[1:])
        _propagate_start(text, draft.actions)
        return text, source


def _generate_order(draft: CommandDraft, source: OrderSource) -> str:
    earlier = [
        action
        for action in draft.actions
        if "date" in action.fields and action.kind not in ("revoke", "amend")
    ]
    first = len(draft.actions)
    text = (
        draft.expand_line(draft.sample_line(f"order_{source}")) if isinstance(source, str) else source(draft)
    )
    for action in draft.actions[first:]:
        # A date applies to the following trains until the next date.
        if earlier and "train" in action.fields and "date" not in action.fields and action.kind != "revoke":
            action.fields |= {
                name: earlier[-1].fields[name] for name in ("date", "through") if name in earlier[-1].fields
            }
    return text


def _propagate_start(text: str, actions: list[Clause]) -> None:
    """A start covers the later actions of its sentence that have none of their own."""
    timed: dict[str, list[str]] = {}
    start_index = 0
    for action in actions:
        fields = action.fields
        if starts := [fields[name][0] for name in _START_FIELDS if fields.get(name)]:
            timed, start_index = fields, text.find(starts[0])
        elif (
            timed
            and action.kind not in ("revoke", "amend", UNSUPPORTED)
            and UNTIMED not in fields
            and fields.get("date", timed.get("date")) == timed.get("date")
            and is_in_scope(text, start_index, find_last_index(text, action))
        ):
            fields |= {name: timed[name] for name in _VALIDITY_FIELDS if name in timed}


def _add_noise(text: str, draft: CommandDraft) -> str:
    """Adds typos, and remarks made of words that no template has."""
    random = draft.random
    rate = random.choice((0, 0, 0, 0.01, 0.02, 0.04))
    if not rate:
        return text
    # Between several train-running actions, a full stop decides what they inherit.
    has_fixed_sentences = sum(action.kind in RUNNING_KINDS for action in draft.actions) > 1
    augmented = []
    for character in text:
        sample = random.random()
        if character in _PUNCTUATION and sample < 5 * rate:
            remarks = (
                f"，{generate_filler(random)}{generate_filler(random)}{character}",
                f"（{generate_filler(random)}）{character}",
            )
            replacement = random.choice((*_PUNCTUATION[character], *remarks))
            if not (has_fixed_sentences and ("。" in replacement) != (character == "。")):
                character = replacement
        elif "\u4e00" <= character <= "\u9fff" and sample < rate / 2:
            filler = generate_filler(random)
            # Without one of these characters, the text would say something else.
            replacements = () if character in _ESSENTIAL_CHARACTERS else ("", filler[0])
            character = random.choice((*replacements, character + filler[:2], filler[:2] + character))
        augmented.append(character)
    return "".join(augmented)
