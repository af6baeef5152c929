"""Minimal pairs: variants of a command that differ from it by one phrase.

The phrase prohibits, cancels, conditions or excepts an order, turns it into a report, or changes nothing.
It goes next to the order's verb, around its clause, or around the whole command.
"""

import re
from dataclasses import replace

from model_export.commands.corpus.draft import CommandDraft, SlotScope, find_last_index
from streamer.tasks.commands.records.grammar import MARK, UNSUPPORTED, Clause
from streamer.tasks.commands.schema import RUNNING_KINDS

_VARIANT_WEIGHTS = {"prohibit": 5, "cancel": 3.5, "conditional": 4.5, "report": 2, "except": 1, "harmless": 7}
# The verbs before which a modifier can stand. A kind that is absent is modified only as a whole command.
_VERBS = {
    kind: re.compile(pattern)
    for kind, pattern in {
        "suspend": "(?<!取消)(?<!不再)停运(?![的\ue000-\uf8ff])",
        "resume": "恢复(?:开行|运行)",
        "add": "加开|增开|(?<!恢复)开行(?!车次)",
        "change_stock": "改为|改由|更换为|改用",
        "terminate": "(?:改为)?运行至",
        "change_origin": "改为|改由",
        "divert": "改经|迂回",
        "attach": "加挂",
        "detach": "甩|摘",
        "block": "(?:继续|临时)?封锁(?![区地警施])",
        "reopen": "(?:恢复)?开通(?![后时])|解除封锁",
        "speed_limit": "(?<![原消])(?:继续|临时)?限速(?![警由地])",
        "lift_speed_limit": "取消|解除|恢复(?:常速|正常速度)",
        "enter_blocked": "进入",
        "telephone_block": "改[用按为]电话闭塞|停基改电",
        "restore_block": "恢复",
        "reverse_running": "反方?向(?:运行|行车)",
        "single_line": "改[按为]单线",
        "lower_pantograph": "降弓",
        "raise_pantograph": "恢复升弓|取消降弓",
        "power_off": "(?:继续)?停电(?!区)",
        "power_on": "(?:恢复|合闸)?送电|恢复供电",
        "works": "进行",
        "extend_works": "延[长时迟]",
        "bad_weather": "改按",
        "normal_weather": "恢复正常",
        "extra_stop": "临时停车",
        "back_up": "退行(?![速限])",
        "restore_double_line": "恢复双线",
        "station_control": "转[为入]",
        "restore_ctc_control": "恢复|转[为回]",
        "onboard_mode": "转[为入]|改按",
        "change_track": "变更|改[为在进]",
        "calling_on": "引导接车",
        "shunt_beyond_limit": "越出站界|跟踪出站",
    }.items()
}
_OPPOSITE_KINDS = {
    **{"suspend": "resume", "block": "reopen", "speed_limit": "lift_speed_limit"},
    **{"lower_pantograph": "raise_pantograph", "telephone_block": "restore_block"},
    **{"single_line": "restore_double_line", "bad_weather": "normal_weather"},
    "station_control": "restore_ctc_control",
}
_UNMODIFIABLE_KINDS = (UNSUPPORTED, "amend", "revoke")
_CLAUSE = re.compile(r"(?![（\d][\d、.）]|[、.）])[^，。；：]+")
_PERMISSION = re.compile("现?(?:准许|同意|允许|批准|准予|决定|可以)|^准")


def generate_variant(original: CommandDraft, text: str) -> tuple[CommandDraft, str] | None:
    """Returns a modified copy of `original` and its `text`, or None if the sampled variant does not apply."""
    actions = [
        replace(action, fields={name: values.copy() for name, values in action.fields.items()})
        for action in original.actions
    ]
    draft = replace(original, values=original.values.copy(), actions=actions)
    [variant] = draft.random.choices(list(_VARIANT_WEIGHTS), list(_VARIANT_WEIGHTS.values()))
    position = "order" if variant == "except" else draft.random.choice(("verb", "verb", "clause", "order"))
    if not actions:
        return None
    if position == "order" or (verb := _select_verb(draft, text)) is None:
        position, (start, end) = "order", (0, len(text))
    else:
        verb_index, actions = verb
        clause = next(clause for clause in _CLAUSE.finditer(text) if clause.end() > verb_index)
        start, end = (verb_index, verb_index) if position == "verb" else clause.span()
        if position == "clause" and variant == "conditional":
            # A leading condition covers the rest of its sentence.
            sentence_end = (text + "。").index("。", start)
            actions = [
                action
                for action in draft.actions
                if action in actions or start <= find_last_index(text, action) < sentence_end
            ]
    scope: SlotScope = {}
    before, _, after = draft.expand_line(f"<variant_{variant}_{position}>", scope).partition("%")
    if variant == "conditional" and position == "order" and "。" in text and before.endswith("，"):
        before = before[:-1] + "："
    if variant != "harmless" and not _relabel_actions(draft, actions, variant, scope):
        return None
    enclosed = text[start:end]
    if position == "clause" and before and variant != "conditional":
        enclosed = _PERMISSION.sub("", enclosed, 1)
    elif position == "verb" and variant != "conditional":
        head = text[: clause.start()] + _PERMISSION.sub("", text[clause.start() : start], 1)
        return draft, head + before + text[end:]
    return draft, text[:start] + before + enclosed + after + text[end:]


def _select_verb(draft: CommandDraft, text: str) -> tuple[int, list[Clause]] | None:
    """Returns the offset of a verb in `text` and the actions that it orders, if they are unambiguous."""
    kind = draft.random.choice(draft.actions).kind
    actions = [action for action in draft.actions if action.kind == kind]
    if kind not in _VERBS or any(action.modality for action in actions):
        return None
    offsets = [match.start() for match in _VERBS[kind].finditer(text)]
    if not offsets:
        return None
    offset = draft.random.choice(offsets)
    clause = next(clause for clause in _CLAUSE.finditer(text) if clause.end() > offset)
    other_kinds = {action.kind for action in draft.actions} - {kind}
    if clause[0].startswith(("因", "由于", "根据")) or any(
        other not in _VERBS or _VERBS[other].search(clause[0]) for other in other_kinds
    ):
        return None
    if len(offsets) == 1:
        return offset, actions
    if len(_VERBS[kind].findall(clause[0])) > 1:
        return None
    if kind in ("suspend", "resume") and all("train" in action.fields for action in actions):
        previous_offset = max((other for other in offsets if other < offset), default=-1)
        indices = [text.rfind(action.fields["train"][0]) for action in actions]
        selected = [
            action for action, index in zip(actions, indices, strict=True) if previous_offset < index < offset
        ]
        return (offset, selected) if selected and max(indices) < offsets[-1] else None
    return (offset, [actions[offsets.index(offset)]]) if len(offsets) == len(actions) else None


def _relabel_actions(draft: CommandDraft, actions: list[Clause], variant: str, scope: SlotScope) -> bool:
    """Returns False if the result would have no certain label."""
    kinds = {action.kind for action in draft.actions}
    if any(action.kind in _UNMODIFIABLE_KINDS for action in actions):
        return False
    if variant == "conditional" and {action.modality for action in draft.actions} == {"prohibit"}:
        draft.actions[:] = [Clause(UNSUPPORTED)]
        return True
    if any(action.modality or MARK in action.fields for action in actions):
        return False
    if variant == "report":
        draft.actions[:] = [action for action in draft.actions if action not in actions]
        return True
    if variant == "except" and (len(actions) > 1 or not kinds <= {"suspend", *RUNNING_KINDS}):
        return False
    if variant == "cancel" and {"block", "works"} <= kinds:
        return False
    for action in actions:
        if variant == "cancel" and action.kind in _OPPOSITE_KINDS:
            action.kind = _OPPOSITE_KINDS[action.kind]
            action.fields.pop("speed", None)
        elif variant == "except":
            draft.amend_action(action, "excepted mark", scope)
        else:
            action.modality = variant
            draft.amend_action(action, "mark", scope)
    return True
