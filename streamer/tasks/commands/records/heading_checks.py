"""Checks that an item's actions account for the heading that governs the item.

The model reads the heading in front of the item. If it ignores the heading, its actions can be the opposite
of the order, so each word of the heading must be neutral or agree with the actions.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.commands.preprocessing import headings
from streamer.tasks.commands.preprocessing.lexer import Lexer
from streamer.tasks.commands.preprocessing.marks import MARK_TYPES, find_marks
from streamer.tasks.commands.records.wording import KnownWording
from streamer.tasks.commands.schema import Action

# Each entry is a pattern, the kinds that it orders, and the kind that means its withdrawal.
_ORDERS = (
    ("恢复(?:常速|正常速度)(?:运行)?", "lift_speed_limit", None),
    ("恢复(?:供电|送电)|送电", "power_on", None),
    ("恢复(?:开行|运行)", "resume", None),
    ("停运|停开", "suspend", "resume"),
    ("加开|增开|开行|回送|试运行", "add resume rescue enter_blocked", None),
    ("封锁", "block", "reopen"),
    ("开通", "reopen", None),
    ("限速|慢行", "speed_limit", "lift_speed_limit"),
    ("停电", "power_off", None),
    ("降弓", "lower_pantograph", "raise_pantograph"),
    ("施工|维修|天窗", "works extend_works block", None),
    ("停车", "extra_stop", None),
    ("迂回", "divert", None),
    ("加挂", "attach", None),
    ("热备", "standby", None),
    ("反方?向", "reverse_running", None),
)
_ORDER = re.compile("|".join(f"({pattern})" for pattern, _, _ in _ORDERS))
_WITHDRAWAL = re.compile(headings.WITHDRAWAL_WORDS)
_PROHIBITION = re.compile(headings.PROHIBITION_WORDS)
_CONDITION = re.compile(headings.CONDITION_WORDS)
_RESTORATION = re.compile(f"开通|恢复|升弓|{headings.WITHDRAWAL_WORDS}")
_SIGNIFICANT = re.compile(
    rf"{headings.DIRECTIVE.pattern}|\d[月日时点:次]|[A-Z]\d|[上下]行|[站间](?<!期间)|[客货]车|夜|天"
)
_WITHDRAWN_KINDS = frozenset(("cancel", "revoke", "resume", "reopen", "lift_speed_limit", "raise_pantograph"))
_NEUTRAL_WORDS = re.compile(
    "自?接令时起?|至另有命令时止|下列车次|下列|以下|下述|如下|准许|准予|批准|同意|决定|研究|命令|调度|通知|发布|下达|内容"
    "|具体|有关|相关|安排|调整|变更|要求|事项|事宜|计划|方案|执行|办理|运行|行车|运输|组织|措施|关于|临时|定点|交路|运用"
    "|旅客|货物|列车|动车组?|客车|货车|车次|车底|区段|区间|地段|地点|处所|线路|车站|接触网|作业|部分|各项|全部|一律|前发|明细"
    r"|高铁|普速|序号|日期|始发|里程|速度|备注|单位|部门|[经准现特将对在于自从起至止按的及和均各次间站线处内第号]|\d项|[\W\d]"
)
# An action must have one of these keys if the heading has a token of this type.
_VALUE_KEYS = {
    "date": ("dates", "revokes_date"),
    "time": ("start_time", "end_time"),
    "train": ("trains", "start_train"),
    "direction": ("direction",),
    "place": ("from", "to", "line"),
}


@dataclass(frozen=True, slots=True)
class HeadingRequirements:
    text: str
    is_understood: bool
    required_kinds: tuple[frozenset[str], ...] = ()  # of each set, at least one action has a kind
    allowed_kinds: frozenset[str] | None = None  # if set, every action has one of these kinds
    required_keys: tuple[tuple[str, ...], ...] = ()  # of each tuple, at least one action has a key


def build_heading_requirements(text: str, lexer: Lexer, wording: KnownWording | None) -> HeadingRequirements:
    tokens = lexer.tokenize(_mask_background(headings.mask_justifications(text)))
    words = "".join(
        token.text if token.type in ("word", "unknown") else ","
        for token in tokens
        if token.type not in MARK_TYPES
    )
    if _CONDITION.search(words):  # the condition is free text, and the action holds it as written
        return HeadingRequirements(text, True, allowed_kinds=frozenset(("conditional",)))
    orders = [_ORDERS[(match.lastindex or 1) - 1] for match in _ORDER.finditer(words)]
    words, prohibition_count = _PROHIBITION.subn(",", _ORDER.sub(",", words))
    words, withdrawal_count = _WITHDRAWAL.subn(",", words)
    is_understood = max(prohibition_count, withdrawal_count) <= 1 and _is_neutral(words, wording)
    # The depot in 郑州动车所交路如下 owns the trainsets, and is no action's place.
    token_types = {token.type for token in tokens if orders or not token.text.endswith("动车所")}
    keys = tuple(keys for token_type, keys in _VALUE_KEYS.items() if token_type in token_types)
    if prohibition_count:
        return HeadingRequirements(text, is_understood, (), frozenset(("prohibit",)), keys)
    if withdrawal_count:
        opposites = frozenset(opposite or "cancel" for _, _, opposite in orders)
        allowed_kinds = opposites | {"cancel", "revoke"} if orders else _WITHDRAWN_KINDS
        return HeadingRequirements(text, is_understood, (), allowed_kinds, keys)
    required_kinds = tuple(frozenset(kinds.split()) for _, kinds, _ in orders)
    return HeadingRequirements(text, is_understood, required_kinds, None, keys)


def _mask_background(text: str) -> str:
    """Clauses before the ordering one give its background, unless they have an order, a mark or a value."""
    *clauses, last = text.split(",")
    if not _ORDER.search(last):
        return text
    return ",".join([*(each for each in clauses if find_marks(each) or _SIGNIFICANT.search(each)), last])


def _is_neutral(words: str, wording: KnownWording | None) -> bool:
    """In training, every word that changed an order was marked. So a known, unmarked word changes none."""
    other_words = _NEUTRAL_WORDS.sub(",", words)
    if not other_words.strip(","):
        return True
    if wording is None or find_marks(words) or headings.DIRECTIVE.search(words):
        return False
    return all(wording.has_all_words(run) for run in other_words.split(","))


def check_heading(
    heading: HeadingRequirements, item_text: str, actions: list[Action]
) -> Iterator[ReviewReason]:
    """`item_text` excludes the heading."""
    kinds = {action["kind"] for action in actions}
    is_accounted = (
        heading.is_understood
        and all(kinds & required for required in heading.required_kinds)
        and all(any(key in action for action in actions for key in keys) for keys in heading.required_keys)
    )
    if is_accounted and heading.allowed_kinds is not None:
        # 以下命令取消 above 开通 has an allowed kind, but that is the item's meaning without the heading.
        has_bare_meaning = kinds & _WITHDRAWN_KINDS - {"cancel", "revoke"} and _RESTORATION.search(item_text)
        is_accounted = kinds <= heading.allowed_kinds and not has_bare_meaning
    if not is_accounted:
        yield ReviewReason(
            ReviewCode.UNREAD_HEADING, f"the actions do not account for the heading {heading.text}"
        )
