"""Review checks that search an item's text for keywords."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.commands.preprocessing.delexicalization import DelexicalizedInput
from streamer.tasks.commands.records.flag_wording import FLAG_WORDING
from streamer.tasks.commands.records.grammar import TRAIN_CLASSES
from streamer.tasks.commands.records.order_words import ORDER_VERB, ORDER_WORDS
from streamer.tasks.commands.schema import Action
from streamer.tasks.commands.values.trains import expand_trains

# Patterns, by description, that modify the trains or dates in a way that an action cannot represent.
_UNSUPPORTED_WORDING = {
    "a condition on the days": r"每?(?:周|星期)[一二三四五六日天1-7]|[逢每][单双]|[单双]日|每?隔[两二三\d]",
    "a date in words": r"[一二三四五六七八九十]月[一二三四五六七八九十廿\d]"
    r"|\d月[一二三四五六七八九十廿底末初]|[后昨][日天](?!常)|第[二2]天",
    "a number in words": r"[洞幺两拐零〇一二三四五六七八九]{3}|限速[一二三四五六七八九十百](?![并律样])"
    r"|[一二三四五六七八九][十百][零一二三四五六七八九十]{0,4}(?:公里|KM)"
    r"|站[一二三四五六七八九十]{1,2}(?:道(?![岔口河沟湾])|号道岔)",
    "several ordinal trains": "第[一二三]、[二三四]列|前[两二三]列",
    "a range of trains": r"\d次?[~至到][A-Z]{0,2}\d{3,5}次",
}
_UNSUPPORTED_WORDING_REGEX = re.compile("|".join(f"({pattern})" for pattern in _UNSUPPORTED_WORDING.values()))
# Every match of those patterns contains one of these characters. Most texts have none, and skip the search.
_WORDING_PREFILTER = re.compile("[周星单双隔底末初廿后昨第洞幺两拐零〇一二三四五六七八九十百~至到]")
# The corpus orders these kinds in too many ways for a missing order word to mean anything.
_KINDS_WITH_FREE_WORDING = ("works", "ticketing", "speed_limit", "change_stock", "enter_blocked")
_KIND_KEYWORDS = {kind: words for kind, words in ORDER_WORDS.items() if kind not in _KINDS_WITH_FREE_WORDING}
_CAUSE = re.compile("^(?:因|由于)[^,。;]*,")
_TRAIN_NUMBERS = r"(?<![A-Z\d/])([A-Z\d/]+)"
_TRAIN, _MARKED_TRAIN = re.compile(f"{_TRAIN_NUMBERS}次"), re.compile(rf"{_TRAIN_NUMBERS}次?\(停运\)")
_SENTENCE = re.compile("[^。;]+")
_SUSPENDED_SECTION = re.compile("(?<=,)(?:同时,?)?[^,次]{3,40}(?:间|区段)停运")
_RESPECTIVE_ORDER = re.compile(f"分别(?:{ORDER_VERB.pattern})")
_FINAL_MARK = re.compile(r"\(停运\)[。;]?$")
_LIMITED_CLASSES = {
    name: re.compile(f"(?<![客、及和])(?:{FLAG_WORDING[name].pattern})(?![、及和])(?=[^,。;、]{{0,30}}限速)")
    for name in TRAIN_CLASSES
}
_PROHIBITION = re.compile("禁止|严禁|不[得准许](?!超过|[高大]于)")
# Names some of a cited command's orders, as in 101号命令的限速.
_CITED_PART = re.compile(f"令(?:中|内|所列|规定|关于|有关|涉及|的)+(?!取消|解除)(?:{ORDER_VERB.pattern})")
_RETURN_DESTINATION = re.compile("退(?:[行回]?[至到]|回)(?![本该后原发出])([\u4e00-\u9fff]{2,8}?)站")
_CLAUSE_END = "(?=[,。;、]|$)"
# Keywords that almost always denote an order, each with the action kinds that account for it.
# A lookbehind follows its word, because `re` searches much faster for a pattern that starts with a literal.
_ORDER_KEYWORDS = [
    (re.compile(rf"停运(?<!原停运){_CLAUSE_END}|\(停运\)"), {"suspend", "resume", "revoke"}),
    (re.compile(r"加开(?=[A-Z\d])"), {"add", "rescue", "enter_blocked", "revoke", "roster"}),
    (
        re.compile(r"开行(?<![原复止不再]开行)(?=[A-Z\d]+[\d/]*次[,。;])"),
        {"add", "resume", "rescue", "enter_blocked", "revoke", "roster", "other", "change_origin"},
    ),
    (re.compile(rf"恢复开行{_CLAUSE_END}"), {"resume", "revoke"}),
    (
        re.compile(rf"封锁(?<!取消封锁)(?<!解除封锁)(?<![已未额位席]封锁){_CLAUSE_END}"),
        {"block", "reopen", "revoke", "extend_works"},
    ),
    (re.compile("票额[^,。;]{0,4}(?:上网|发售|预留|停售)"), {"ticketing", "add", "resume", "revoke"}),
    (re.compile("引导接[车入]"), {"calling_on", "revoke"}),
    (re.compile("扣停"), {"other", "revoke"}),
    (re.compile("改[用按为]电话闭塞"), {"telephone_block", "restore_block", "revoke"}),
    (re.compile("降弓(?:运行|通过)"), {"lower_pantograph", "raise_pantograph", "other", "revoke"}),
    (re.compile(rf"接触网(?:立即|马上)?停电{_CLAUSE_END}"), {"power_off", "power_on", "revoke"}),
    (re.compile(rf"(?:接触网|恢复)(?:立即|马上)?[送供]电{_CLAUSE_END}"), {"power_on", "revoke"}),
    (
        re.compile(rf"开通(?<![已未常]开通){_CLAUSE_END}"),
        {"reopen", "extend_works", "works", "block", "revoke"},
    ),
    (re.compile("(?:恢复|改回)[^,。;]{0,3}(?:基本|自动)闭塞"), {"restore_block", "revoke"}),
    (re.compile(rf"退行(?:至|到|{_CLAUSE_END})"), {"back_up", "rescue", "revoke"}),
    (
        re.compile(r"限速(?<!原限速)\d+KM"),
        {"speed_limit", "lift_speed_limit", "add", "rescue", "enter_blocked", "back_up", "revoke"},
    ),
]
# Every match of _ORDER_KEYWORDS contains one of these words.
_ORDER_PREFILTER = re.compile("停运|加开|开行|恢复|封锁|闭塞|降弓|[停送供]电|开通|退行|限速|票额|引导|扣停")
_VALIDITY_PREFILTER = re.compile("[另每逐]|命令")


def is_hallucinated(kind: str, part: DelexicalizedInput, *, is_confident: bool) -> bool:
    """An action with no value from the text requires a confident prediction and a keyword of its `kind`."""
    keywords = _KIND_KEYWORDS.get(kind)
    return not is_confident or bool(
        keywords and not keywords.search("".join(token.text for token in part.tokens))
    )


def check_keywords(text: str, actions: list[Action]) -> Iterator[ReviewReason]:
    """Each predicted kind requires a keyword in `text`, and each order keyword requires an action."""
    kinds = {action.get("of", action["kind"]) for action in actions}
    for kind in sorted(kinds):
        if kind in _KIND_KEYWORDS and not _KIND_KEYWORDS[kind].search(text):
            yield ReviewReason(ReviewCode.UNSUPPORTED_KIND, f"no word in the text orders `{kind}`")
    if actions and "amend" not in kinds and _ORDER_PREFILTER.search(text):
        order_text = _CAUSE.sub("", text)
        for pattern, expected_kinds in _ORDER_KEYWORDS:
            if kinds.isdisjoint(expected_kinds) and (match := pattern.search(order_text)):
                yield ReviewReason(ReviewCode.UNACCOUNTED_ORDER, f"{match[0]} is in no action")
    if "revoke" in kinds:
        yield from _check_partial_revocation(text, actions)
    if "terminate" in kinds or "change_origin" in kinds:
        yield from _check_shortened_trains(text, actions)
    if _RESPECTIVE_ORDER.search(text) and len(actions) == 1:
        yield ReviewReason(ReviewCode.UNREAD_WORDING, "分别 gives each train its own values")
    if "back_up" in kinds:
        yield from _check_destination(text, actions)
    if "speed_limit" in kinds:
        yield from _check_train_classes(text, actions)
    if "conditional" in [action["kind"] for action in actions]:
        yield from _check_conditional_prohibition(text, actions)
    if "(停运)" in text:
        yield from _check_marked_trains(text, actions)
    for flag, key in (
        (("further_order", "ends"), ("daily", "daily")) if _VALIDITY_PREFILTER.search(text) else ()
    ):
        timed = [action for action in actions if key == "ends" or "start_time" in action]
        if (
            timed
            and not any(key in action for action in timed)
            and (match := FLAG_WORDING[flag].search(text))
        ):
            yield ReviewReason(ReviewCode.UNACCOUNTED_SCOPE, f"{match[0]} is in no action")


def _check_partial_revocation(text: str, actions: list[Action]) -> Iterator[ReviewReason]:
    """A `revoke` with neither trains nor an item cancels the whole command, which the text may not do."""
    if (match := _CITED_PART.search(text)) and any(
        action["kind"] == "revoke" and "trains" not in action and "revokes_item" not in action
        for action in actions
    ):
        yield ReviewReason(ReviewCode.UNREAD_WORDING, f"{match[0]} is only a part of the cited command")


def _check_shortened_trains(text: str, actions: list[Action]) -> Iterator[ReviewReason]:
    """同时A至B间停运 names no train, so it applies to each shortened train before it in its sentence."""
    trains: dict[str, set[str]] = defaultdict(set)
    for action in actions:
        trains[action["kind"]].update(action.get("trains", ()))
    unsuspended = (trains["terminate"] | trains["change_origin"]) - trains["suspend"]
    for sentence in _SENTENCE.findall(text) if unsuspended else ():
        if match := _SUSPENDED_SECTION.search(sentence):
            named = _TRAIN.findall(sentence, 0, match.start())
            if missing := unsuspended.intersection(chain.from_iterable(map(expand_trains, named))):
                yield ReviewReason(ReviewCode.UNACCOUNTED_ORDER, f"{match[0]} omits {min(missing)}")


def _check_destination(text: str, actions: list[Action]) -> Iterator[ReviewReason]:
    """The `to` of `back_up` is where the train returns to, and not the end of its section."""
    for match in _RETURN_DESTINATION.finditer(text):
        if not any(match[1].startswith(action["to"]) for action in actions if "to" in action):
            yield ReviewReason(ReviewCode.UNACCOUNTED_SCOPE, f"{match[0]} is in no action")


def _check_train_classes(text: str, actions: list[Action]) -> Iterator[ReviewReason]:
    """A class of trains in a limit's clause must narrow a limit, unless a train or an exception does."""
    if not any("trains" in action or "excepted" in action for action in actions):
        for name, pattern in _LIMITED_CLASSES.items():
            if (match := pattern.search(text)) and not any(
                action.get("train_class") == name for action in actions
            ):
                yield ReviewReason(ReviewCode.UNACCOUNTED_SCOPE, f"{match[0]} is in no action")


def _check_conditional_prohibition(text: str, actions: list[Action]) -> Iterator[ReviewReason]:
    """A prohibition in a conditional text may depend on the condition, and no action can hold that."""
    conditions = "".join(action.get("condition", "") for action in actions)
    if (
        (match := _PROHIBITION.search(text))
        and match[0] not in conditions
        and not any(action["kind"] == "prohibit" for action in actions)
    ):
        yield ReviewReason(ReviewCode.UNREAD_WORDING, f"{match[0]} may be a conditional prohibition")


def _check_marked_trains(text: str, actions: list[Action]) -> Iterator[ReviewReason]:
    suspended = {
        train for action in actions if action["kind"] == "suspend" for train in action.get("trains", ())
    }
    for match in _MARKED_TRAIN.finditer(text) if suspended else ():
        if not suspended.issuperset(expand_trains(match[1])):
            yield ReviewReason(ReviewCode.UNACCOUNTED_ORDER, f"{match[0]} is in no `suspend` action")
    if (
        text.count("(停运)") == 1
        and _FINAL_MARK.search(text)
        and any(action["kind"] == "roster" for action in actions)
    ):
        yield ReviewReason(ReviewCode.UNREAD_WORDING, "the final (停运) may apply to the whole roster")


def check_unsupported_wording(text: str) -> Iterator[ReviewReason]:
    for match in _UNSUPPORTED_WORDING_REGEX.finditer(text) if _WORDING_PREFILTER.search(text) else ():
        description = list(_UNSUPPORTED_WORDING)[(match.lastindex or 1) - 1]
        yield ReviewReason(ReviewCode.UNREAD_WORDING, f"{match[0]} is {description}")
