"""A command under construction: template lines, the values in their slots, and the actions they order.

A slot is `$` and a letter from `spellings.SPELLINGS`: `$t` is some train, and `$t1` is the same train
at every occurrence in one scope. An order template ends in `=> LABEL ; LABEL`, one label per action:

    $d1$p1开$t1次停运 => suspend t1 d1 from=p1
    «严禁»向$p1至$p2间$r1线送电 => prohibit:power_on where

A slot that the text omits is dropped from the label, `p3|p1` takes the first that is present, and
`e1..e2` is a range written as two dates. A label may also have the flags of `grammar.FLAGS` and the
abbreviations of `_MACROS`. The label `review` says that no action can hold the order.

`«…»` encloses the words that make the line's modal actions modal, or that give an exception. `«2…»` belongs
only to the labels that have `mark2`. `@flag` in the text sets that flag on every action of the line. The
wording of `receipt`, `further_order` and `daily`, and the start train `$t9`, apply to every action of their
sentence whose label does not have `untimed`.
"""

import re
from dataclasses import dataclass, field
from random import Random

from model_export.commands.corpus.spellings import SPELLINGS, Spellings
from model_export.datasets.templates import TemplateSet
from streamer.tasks.commands.records import grammar
from streamer.tasks.commands.records.flag_wording import FLAG_WORDING
from streamer.tasks.commands.records.grammar import Clause
from streamer.tasks.commands.schema import ACTION_KINDS, BASE_KINDS, MODAL_KINDS

SlotScope = dict[str, str]  # slot name -> its sentinel character

# Until the draft is rendered, each value is represented by one private-use character.
FIRST_SENTINEL = 0xE000
SENTINEL = re.compile("[\ue000-\uf8ff]")
MARK_START, MARK_END, POSITION = "«", "»", "@"  # the slot letters of sentinels that have no text
UNTIMED = "untimed"
_SLOT = re.compile(r"\$([a-zA-Z])([1-9]?)")
_MARKED_WORDS = re.compile("«([1-9]?)([^«»]*)»")
_TAG = re.compile("@([a-z_]+)")
_FIELD_OF_LETTER = {
    **dict.fromkeys("tm", "train"),
    **dict.fromkeys("de", "date"),
    **dict.fromkeys("sy", "stock"),
    **{"r": "direction", "k": "post", "v": "speed", "n": "number", "i": "item"},
    **{"T": "track", "W": "switch", "N": "nth", "D": "duration"},
}
_MACROS = {
    "section": "from=p1 to=p2 r1",
    "where": "from=p1 to=p2 r1 k1 k2 T1 W1",
    "where2": "from=p3 to=p4 r2 k3 k4 T2 W2",
    "when": "d1 e1..e2 start=h1 end=h2",
    "alternate": "alternate_days",
}
_VALIDITY_FLAGS = ("receipt", "further_order", "daily")
_ANY_VALIDITY = re.compile("|".join(FLAG_WORDING[name].pattern for name in _VALIDITY_FLAGS))
_NEXT_MORNING = re.compile("[至到\\-~～—]次日")


@dataclass
class CommandDraft:
    templates: TemplateSet
    random: Random
    values: list[tuple[str, str]] = field(default_factory=list)  # (slot letter, spelling)
    actions: list[Clause] = field(default_factory=list)  # their fields hold sentinel characters
    spellings: Spellings = field(default_factory=lambda: SPELLINGS)

    def sample_bool(self, probability: float) -> bool:
        return self.random.random() < probability

    def expand_line(self, line: str, scope: SlotScope | None = None) -> str:
        """Expands a template line, and records its actions if it has labels."""
        scope = {} if scope is None else scope
        template, _, labels = line.partition("=>")
        text = self.templates.expand_line(template.strip(), self.random)
        if "$" in text:
            text = _SLOT.sub(lambda slot: self._fill_slot(slot, scope), text)
        if MARK_START in text:
            text = _MARKED_WORDS.sub(lambda words: self._enclose_marks(words, scope), text)
        actions = [self.add_action(label, scope) for label in filter(str.strip, labels.split(";"))]
        return self.apply_wording(text, actions, scope) if actions or "@" in text else text

    def sample_line(self, section: str) -> str:
        return self.random.choice(self.templates.lines[section])

    def add_action(self, label: str, scope: SlotScope) -> Clause:
        """Raises ValueError for an unknown kind or entry."""
        kinds, *entries = label.split()
        modality, _, kind = kinds.rpartition(":")
        kind = grammar.UNSUPPORTED if kind == "review" else kind
        is_valid = (
            modality in MODAL_KINDS and kind in BASE_KINDS
            if modality
            else kind in (*ACTION_KINDS, grammar.UNSUPPORTED) and kind not in MODAL_KINDS
        )
        if not is_valid:
            raise ValueError(f"unknown kind {kinds}")
        action = Clause(kind, {}, modality or None)
        self.actions.append(action)
        self.amend_action(action, " ".join(entries), scope)
        if (modality or "excepted" in action.fields) and not any(map(_is_mark_entry, entries)):
            self.amend_action(action, "mark", scope)
        return action

    def amend_action(self, action: Clause, entries: str, scope: SlotScope) -> None:
        for entry in entries.split():
            if entry in _MACROS:
                self.amend_action(action, _MACROS[entry], scope)
            elif entry in grammar.FLAGS or entry == UNTIMED:
                action.fields[entry] = []
            elif _is_mark_entry(entry):
                if entry in scope:
                    action.fields.setdefault(grammar.MARK, []).extend(scope[entry])
            else:
                _add_slot_entry(action, entry, scope)

    def apply_wording(self, text: str, actions: list[Clause], scope: SlotScope) -> str:
        """Sets the flags that `text` implies on `actions`. Returns `text` without its `@flag` tags."""
        for name in _TAG.findall(text):
            if name not in grammar.FLAGS:
                raise ValueError(f"unknown flag @{name}")
            for action in actions:
                action.fields[name] = []
        text = _TAG.sub("", text)
        sentinels = {"start_train": scope["t9"]} if "t9" in scope else {}
        for name in _VALIDITY_FLAGS if _ANY_VALIDITY.search(text) else ():
            if match := FLAG_WORDING[name].search(text):
                sentinels[name] = self._add_value(POSITION, "")
                text = text[: match.end()] + sentinels[name] + text[match.end() :]
        for action in actions:
            fields = action.fields
            if UNTIMED in fields or action.kind in ("revoke", "amend", grammar.UNSUPPORTED):
                continue
            last_index = find_last_index(text, action)
            for name, sentinel in sentinels.items():
                if is_in_scope(text, text.find(sentinel), last_index):
                    fields[name] = [sentinel]
            if "start" in fields or "start_train" in fields:
                fields.pop("receipt", None)
            is_timed = {"date", "start", "end"} <= fields.keys() and not {"through", "daily"} & fields.keys()
            if is_timed and _NEXT_MORNING.search(text):
                fields["overnight"] = []
        return text

    def _add_value(self, letter: str, spelling: str) -> str:
        self.values.append((letter, spelling))
        return chr(FIRST_SENTINEL + len(self.values) - 1)

    def _fill_slot(self, slot: re.Match[str], scope: SlotScope) -> str:
        letter, name = slot[1], slot[0][1:]
        if name in scope:
            return scope[name]
        spelling = self.spellings[letter](self.random)
        # Two numbered slots of one letter are two values; equal ones would share a placeholder.
        while (
            slot[2] and letter in "rvN" and (letter, spelling) in self.values[-12:] and self.sample_bool(0.9)
        ):
            spelling = self.spellings[letter](self.random)
        sentinel = self._add_value(letter, spelling)
        if slot[2]:
            scope[name] = sentinel
        return sentinel

    def _enclose_marks(self, words: re.Match[str], scope: SlotScope) -> str:
        """The end sentinel always directly follows the start sentinel in `values`."""
        start, name = self._add_value(MARK_START, ""), f"mark{words[1]}"
        scope[name] = scope.get(name, "") + start
        return start + words[2] + self._add_value(MARK_END, "")


def find_last_index(text: str, action: Clause) -> int:
    """Returns the offset in `text` of the last of the action's values, or -1 if it has none."""
    return max((text.find(value) for values in action.fields.values() for value in values), default=-1)


def is_in_scope(text: str, validity_index: int, action_index: int) -> bool:
    """A time of validity covers its sentence, and everything after it if it ends in a colon."""
    between = text[validity_index:action_index] if validity_index < action_index else ""
    return "。" not in between or "：" in between[:12]


def _is_mark_entry(entry: str) -> bool:
    return entry.rstrip("123456789") == "mark"


def _add_slot_entry(action: Clause, entry: str, scope: SlotScope) -> None:
    name, _, slots = entry.rpartition("=")
    slots, _, last = slots.partition("..")
    name = name or _FIELD_OF_LETTER.get(slots[:1], "")
    if name not in grammar.FIELD_ORDER or not slots[1:2].isdigit():
        raise ValueError(f"unknown label entry {entry}")
    if slot := next((slot for slot in [*slots.split("|"), last] if slot in scope), None):
        action.fields.setdefault(name, []).append(scope[slot])
        if last in scope and slot != last:
            action.fields["through"] = [scope[last]]
