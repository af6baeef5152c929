"""Finds implausible content in an item's text. The model may have omitted it from the actions."""

import re
from collections.abc import Iterator

from streamer.schema.review_reasons import ReviewCode
from streamer.tasks.commands.preprocessing.passage import Passage
from streamer.tasks.commands.records.plausibility.action_checks import ROUND_TRIP_KINDS
from streamer.tasks.commands.records.plausibility.findings import Finding, get_base_kind
from streamer.tasks.commands.schema import Action

# Each finding is compared with every action, so later findings of an item concern all of its actions at once.
MAX_LOCATED_FINDINGS = 20

_KM = "(?:KM|公里|千米)"
_RANGE = "(?:[至到~]|--?)"
_UNIT = rf"(?:{_KM}|[米M次站年月日时点分号道线处+])"
_FILLER = r"(?:[×*_□?△○某…]|\(\)|\[\])"
_PLACEHOLDER = "|".join(
    (
        rf"{_FILLER}{{1,20}}+(?={_UNIT})|(?:(?<=限速)|(?<=[第K+])){_FILLER}{{1,20}}|[×_□]{{2,}}",
        # X is also a train prefix, a letter of a code, and a Roman numeral in a track's name.
        rf"(?:(?<![A-Z])|(?<=(?<![A-Z])[GCDZTK]))(?:X{{1,8}}(?=(?![道线号]){_UNIT})|(?<!\()X{{2,8}}(?=[道线号]))",
        r"(?:(?<=限速)|(?<=\d\+))X{1,8}(?![A-Z\d])",
        r"\{[^{}]{0,20}\}|[(\[<](?:待[填补]写?充?|填写[^()\[\]<>]{0,10})[)\]>]|(?<=限速)待[定填补]",
        r"[\[<](?:车次|站名|车站|日期|时间|里程|速度|限速值)[\]>]",
        # A blank leaves a unit without its number.
        rf"[速为至过按]{_KM}[/每]|(?<![\d当每本次])月日(?![常间历])|第号|(?<=[自至限])时分|(?<![\u4e00-\u9fff])站至|至站间",
        r"(?<![A-Z])K\+|(?<=\d)\+[处至]|[线至]KMM|(?:准许|加开)次(?![日数序])",
    )
)
_NAME_START = r"(?:(?<![\u4e00-\u9fff])|(?<=[在自起于线至])|(?<=封锁|开通|准许|取消|解除|进入))"
# Each entry is a code, a description, a pattern, and a prefilter that is faster than the pattern.
_CHECKS = [
    (code, description, re.compile(pattern), re.compile(prefilter))
    for code, description, pattern, prefilter in (
        (
            ReviewCode.UNFILLED_PLACEHOLDER,
            "is a placeholder or a blank",
            _PLACEHOLDER,
            r"×|\*|_|□|\?|△|○|某|…|X|\{|\[|<|待|填|\(\)|\+[处至]|月日|第号|时分|至站间|许次|开次"
            r"|站至(?<![\u4e00-\u9fff]站至)|K\+|KM[/每](?<!\d...)|KMM|里[/每](?<!\d...)|米[/每](?<!\d...)",
        ),
        (
            ReviewCode.MALFORMED_POST,
            "is not a kilometre post, whose metres are below 1000",
            rf"(?<![\d.])(?:K ?\d{{1,5}}{_KM}?\+[1-9]\d{{3,8}}(?![\d年次/])"
            rf"|\d{{1,5}}{_KM}[+ ]?[1-9]\d{{3,8}}(?=[M米处至到~限])|K\d{{1,5}}\.\d{{1,3}}\+\d{{1,4}})",
            "K|公里|千米",
        ),
        (
            ReviewCode.INCOMPLETE_POST,
            "has no kilometres at one end",
            rf"(?<![\d.])(?:K?\d{{1,5}}{_KM}[+ ]?\d{{0,4}}|K\d{{1,5}}(?:\+\d{{1,4}})?)[M米]?处?{_RANGE}"
            r"\+?\d{1,4}(?:[M米]|(?=[处限]))"
            rf"|(?<![\d.+M里米 ])\d{{1,4}}[M米]处?{_RANGE}(?:K\d{{1,5}}\+|\d{{1,5}}{_KM})",
            "K|公里|千米",
        ),
        (
            ReviewCode.SAME_ENDPOINTS,
            "has one station at both ends",
            rf"{_NAME_START}([\u4e00-\u9fff]{{2,10}}?)站?{_RANGE}\1站?(?=间|区间|[上下]行)",
            "间|[上下]行",
        ),
        (
            ReviewCode.REVERSE_ON_OWN_TRACK,
            "is those trains' normal direction",
            r"([上下])行(?:旅客|货物|各次)?列车[^,。;上下]{0,40}\1行线[^,。;]{0,4}反方?向",
            "反",
        ),
    )
]
_SENTENCE_END = re.compile("[。;]")
_MAX_SENTENCE_CHARACTERS = 400


def check_text(passage: Passage, actions: list[Action]) -> Iterator[Finding]:
    """`actions` are those of the item whose text is `passage`."""
    for code, description, pattern, prefilter in _CHECKS:
        # A kilometre that was lengthened by a realignment (长链) has more than 1000 metres.
        if not prefilter.search(passage.text) or (
            code is ReviewCode.MALFORMED_POST and "长链" in passage.text
        ):
            continue
        for index, match in enumerate(pattern.finditer(passage.text)):
            is_located = index < MAX_LOCATED_FINDINGS
            concerned = _find_concerned_actions(passage, match, actions) if is_located else actions
            is_round_trip = concerned and all(
                get_base_kind(action) in ROUND_TRIP_KINDS for action in concerned
            )
            if not (code is ReviewCode.SAME_ENDPOINTS and is_round_trip):
                yield Finding(
                    code, f"{match[0][:40]} {description}", passage.get_source_span(*match.span()), concerned
                )
            if not is_located:
                break


def _find_concerned_actions(passage: Passage, match: re.Match[str], actions: list[Action]) -> list[Action]:
    """Returns the actions with a value in `match`, or else in its sentence, or else all `actions`."""
    text = passage.text
    window_start = max(0, match.start() - _MAX_SENTENCE_CHARACTERS)
    previous_ends = [end.end() for end in _SENTENCE_END.finditer(text, window_start, match.start())]
    next_end = _SENTENCE_END.search(text, match.end())
    sentence = max(previous_ends, default=0), next_end.start() if next_end else len(text)
    for start, end in (passage.get_source_span(*match.span()), passage.get_source_span(*sentence)):
        if overlapping := [
            action
            for action in actions
            if any(span[0] < end and start < span[1] for spans in action["spans"].values() for span in spans)
        ]:
            return overlapping
    return actions
