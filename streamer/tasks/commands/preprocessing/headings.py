"""Classifies the text in front of a list, and the list items that depend on their predecessor.

These patterns decide only the document's structure. The model decides what is ordered.
"""

import re
from enum import Enum, auto

ORDER_WORDS = (
    "停运|停开|加开|增开|开行|恢复|封锁|开通|限速|慢行|停电|送电|降弓|升弓|施工(?!负责|单位)|维修(?![段工])|天窗"
    "|迂回|终止|折返|始发|加挂|甩挂|回送|试运|热备|停车|退行|闭塞|反方?向|单线|救援(?!列车|队)"
)
WITHDRAWAL_WORDS = "取消|撤销|撤消|解除|作废|废止|停止|不再"
PROHIBITION_WORDS = "禁止|严禁|不得|不准|不予|不许|暂缓|暂不"
CONDITION_WORDS = "如果|如遇|如(?!下)|若|一旦|待(?!定)|方可|遇"
# 60km/h以下 is a bound, and 以下简称 defines a name.
FORWARD_REFERENCE = re.compile(
    r"下列(?!车)|下列车[次站底]|下述|(?<![\dHh米里级度])以下(?!简称)|如下(?=[\u4e00-\u9fff])"
)
# Text that matches can change the meaning of the items, so it is never discarded as part of a header.
DIRECTIVE = re.compile(f"{ORDER_WORDS}|{WITHDRAWAL_WORDS}|{PROHIBITION_WORDS}|{FORWARD_REFERENCE.pattern}")

_ORDER = re.compile(ORDER_WORDS)
_MODIFIER = re.compile(f"{WITHDRAWAL_WORDS}|{PROHIBITION_WORDS}")
_SUBJECT = re.compile(r"\d次|CR[H\d]|[GCDZT]\d{1,5}(?![\d+])", re.IGNORECASE)
_DATE = re.compile(r"\d[月日]")
_LOCATION = re.compile(r"[\d站间]")
_SINGLE_CLAUSE = re.compile(r",*[^,。站间]*")
_LAYOUT = re.compile(r"[\s|]+")
_CITED_TITLE = re.compile(r"《[^《》]{0,100}》")
_CLAUSE_TEXT = rf"(?:(?!{FORWARD_REFERENCE.pattern}|{PROHIBITION_WORDS}|执行)[^,。;:]){{1,150}}"
# A cause or an authority. Its last word shows that no order follows in the clause, as does a cause's comma.
_JUSTIFICATION = re.compile(
    rf"(?<![^,。;:])(?:(?:因|由于|受|鉴于|为(?!止|此)){_CLAUSE_TEXT}"
    r"(?:(?=,)|(?:影响|需要|原因|故障|施工|水害|不足)(?![^。:]))"
    rf"|(?:根据|依|据|按|应|接(?!触|令)|转(?![为入])|经){_CLAUSE_TEXT}"
    r"(?:申请|请求|报告|[要需]求|通知|电报|文件|令|计划|安排|方案|指示|精神|规定|需要|情况|[)》号])(?![^,。:])"
    r"|经[^,。;:不未没无否拒待]{1,40}(?:同意|批准|决定)(?![^,。:]))"
)
_DETAILS_FOLLOW = re.compile(r"(?:要求|事项|事宜)(?:如下)?[:。]?$")
_DETAILS_HEADING = re.compile(
    r"(?:具体|有关|相关|其[他它]).{0,6}$|.{0,8}(?:编组|时刻|担当|要求|事项)[为如下:]{0,3}$"
)
_DETAIL = re.compile(
    r"(?![根依按因应据])[\u4e00-\u9fff]{0,6}(?:编组|乘务|担当|时刻|要求|[径经]路|事项|车底|区段)(?:为|如下)?:"
    r"|(?:列车|动车组|客运|机车)?(?:编组|司机(?!报告|反映)|乘务|随车|运行时刻)|未尽|其[他它余](?:要求|事|按|不变|内容)"
    r"|(?:试验|试运行?|回送)?技术要求"
)
_REMARK = re.compile(r"(?:请|各|[有相]关|沿途)\D*$")
_BACK_REFERENCE = re.compile(
    r"同时|届时|该|上述|以上|其[中他它余]|并|(?:返回|折返)(?!:)|(?:开通|封锁|施工)(?:后|期间)"
    r"|(?:(?!\d[月日]).){0,30}?[当次同]日|[^站]{0,12}?(?:邻线|该[处区列次站])"
)
_LIST_REFERENCE = re.compile(
    r"(?:上述|以上|前述)(?:[各两二三四\d]+[次列趟])?(?:列车|车次|动车组|车底|均|各次)"
)
_CLOSING_REFERENCE = re.compile(r"(?<![^\s|。;、.)])(?:以上|上述|前述)[^。;]{0,60}")
_CLOSING_DIRECTIVE = re.compile(rf"{DIRECTIVE.pattern}|{CONDITION_WORDS}|\d[日时:]|[后起]")


class IntroductionRole(Enum):
    HEADING = auto()  # governs each item of the list
    PARENT_ORDER = auto()  # the list holds its details, so they form one item together
    SEPARATE_ORDER = auto()  # an unnumbered item


def remove_layout(text: str) -> str:
    return _LAYOUT.sub("", text)


def mask_justifications(text: str) -> str:
    """Replaces each clause that gives a cause or an authority with commas. Preserves offsets."""
    text = _CITED_TITLE.sub(lambda title: "》" * len(title[0]), text)
    return _JUSTIFICATION.sub(lambda clause: "," * len(clause[0]), text)


def classify_introduction(text: str, *, has_details: bool) -> IntroductionRole:
    """`has_details` is whether any item of the list is a detail. `text` has no layout characters."""
    text = mask_justifications(text)
    has_subject, has_order = bool(_SUBJECT.search(text)), bool(_ORDER.search(text))
    if FORWARD_REFERENCE.search(text) or not (has_subject or has_order):
        return IntroductionRole.HEADING
    if has_details and (has_subject or not (_MODIFIER.search(text) or _SINGLE_CLAUSE.fullmatch(text))):
        return IntroductionRole.PARENT_ORDER
    if text.rstrip(":。").endswith("如下") or _DETAILS_FOLLOW.search(text):
        is_complete = has_subject or ("," in text.lstrip(",") and _DETAILS_FOLLOW.search(text))
        is_parent = is_complete and not _MODIFIER.search(text)
        return IntroductionRole.PARENT_ORDER if is_parent else IntroductionRole.HEADING
    is_sentence = text.endswith(("。", ";")) and _LOCATION.search(text)
    if is_sentence or (has_subject and has_order and not text.endswith(":")):
        return IntroductionRole.SEPARATE_ORDER
    return IntroductionRole.HEADING


def is_section_heading(text: str) -> bool:
    """Whether `text`, which follows an item and precedes a list, introduces more than that item's details."""
    if _DETAILS_HEADING.match(text) and not DIRECTIVE.search(text) and not _JUSTIFICATION.match(text):
        return False
    is_announcement = text.endswith(":") or FORWARD_REFERENCE.search(text)
    is_bare_directive = (
        DIRECTIVE.search(text) and not _LOCATION.search(text) and not text.endswith(("。", ";"))
    )
    return bool(is_announcement or is_bare_directive)


def is_detail(text: str) -> bool:
    """Whether an item gives the consist, crew, timetable or requirements of another item."""
    return bool(_DETAIL.match(text)) and not FORWARD_REFERENCE.search(text)


def has_back_reference(text: str) -> bool:
    """Whether an item takes its date, train or location from the preceding item."""
    return bool(_BACK_REFERENCE.match(text)) and not FORWARD_REFERENCE.search(text)


def has_list_reference(text: str) -> bool:
    """Whether an item says something of the trains of all preceding items, as 上述列车均使用… does."""
    return bool(_LIST_REFERENCE.match(text))


def is_remark(text: str, *, has_details: bool) -> bool:
    """Whether an item orders nothing of its own. `has_details` is as in `classify_introduction`."""
    return bool(has_details or _REMARK.match(text)) and not (DIRECTIVE.search(text) or _DATE.search(text))


def find_closing_directive(text: str, start: int, end: int) -> int | None:
    """Returns the offset of the last clause such as 以上限速取消, which governs the items before it."""
    matches = _CLOSING_REFERENCE.finditer(text, start, end)
    return max((match.start() for match in matches if _CLOSING_DIRECTIVE.search(match[0])), default=None)
