"""Parses the fields of a command's form: its header, and labelled rows such as 抄送 anywhere below it."""

import re
from dataclasses import dataclass, field
from typing import Literal

from streamer.tasks.commands.preprocessing.headings import DIRECTIVE, remove_layout
from streamer.tasks.commands.preprocessing.passage import OffsetRange
from streamer.tasks.commands.schema import Header
from streamer.tasks.commands.values.measures import parse_time_of_day

type _LabelKey = Literal["issued", "number", "issuer", "recipients", "copies", "body", "ignored"]

_LABELS: dict[_LabelKey, str] = {
    "issued": "发令时间 发令日期 下达时间 签发时间 签发日期 命令日期 时间 日期",
    "number": "命令号码 命令编号 命令号 令号 编号",
    "issuer": "发令人 发令人姓名 发令调度员 调度员姓名 调度员 值班调度员 列车调度员",
    "recipients": "受令处所 受令单位 受令人 受令者 受令 主送 主送单位",
    "copies": "抄送 抄送单位 抄送处所 抄知 抄知处所 抄报",
    "body": "命令内容 调度命令内容 命令正文 内容 正文",
    "ignored": "发令单位 发令处所 受令情况 受令时间 受令车站 车站值班员 局别 分项 序号 "
    "签发 签发人 会签 会签人 复诵人 拟稿人 审核人 命令类型 命令来源 命令外发",
}
_LABEL_KEYS = {label: key for key, labels in _LABELS.items() for label in labels.split()}
_AMBIGUOUS_LABELS = ("时间", "日期", "编号", "内容")  # an item can have these too
_ANY_LABEL = "|".join(" {0,4}".join(label) for label in sorted(_LABEL_KEYS, key=len, reverse=True))
_LABEL_PATTERN = rf"\[?({_ANY_LABEL})(?:\]:?| {{0,4}}:|(?![^\s|]))"
_LABEL = re.compile(_LABEL_PATTERN)
_LABELLED_ROW = re.compile(
    rf"^[ |]{{0,20}}(?=[\[发受主抄签会调值列车复拟审命]){_LABEL_PATTERN}", re.MULTILINE
)
_GAP = re.compile(r"[\s|,;。]*")
_VALUE_GAP = re.compile(r"[\s|]*")
_LINE_END = re.compile(r"[ |]*+\n++(?!调度命令|命令(?![内号编]))")  # not a wrap inside 第5号命令
_TITLE = re.compile(
    r"(?:关于[^\s|,。:]{1,30}?|(?:(?![根依取撤按前])[\u4e00-\u9fff] {0,4}){1,24}?)命 {0,4}令"
    r"(?:单|\((?!第)[^()\n]{1,10}\))?(?::(?=[ |]*\n)|(?=[\s|]|\(?第|20\d\d))"
)
_NUMBER_PATTERN = r"(?P<number>\d{1,8})(?:[\s|]{0,20}号)?\)?(?:[:,]|(?![^\s|]))"
_NUMBER = re.compile(rf"\(?(?:第|N[Oo][.:]?)[\s|]{{0,20}}{_NUMBER_PATTERN}")
_NUMBER_VALUE = re.compile(rf"第?[ |]{{0,20}}{_NUMBER_PATTERN}")
_SPACE = "[ |]{0,4}"
_MONTH_AND_DAY = rf"\d\d?{_SPACE}月{_SPACE}\d\d?{_SPACE}日"
_DATE = rf"20\d\d{_SPACE}年{_SPACE}{_MONTH_AND_DAY}|20\d\d[-/.]\d\d?[-/.]\d\d?(?!\d)"
_TIME = rf"\d\d?(?::\d\d(?::\d\d)?|{_SPACE}[时点](?:{_SPACE}\d\d?{_SPACE}分?)?)"
_FIELD_END = (
    rf"(?=[ |,]{{0,80}}(?:\n|\(?第[ |]{{0,20}}\d{{1,8}}[\s|]{{0,20}}号(?![命调])|{_LABEL_PATTERN}|$))"
)
_ISSUED = re.compile(rf"(?=\d)(?P<date>{_DATE})?[ |T]{{0,4}}(?P<time>{_TIME})?(?<=[\d日时点分]){_FIELD_END}")
_ISSUED_VALUE = re.compile(
    rf"(?=\d)(?P<date>{_DATE}|{_MONTH_AND_DAY})?[ |T]{{0,4}}(?P<time>{_TIME})?(?<=[\d日时点分])(?![^\s|,])"
)
_SECOND_HEADER = re.compile(
    rf"^[ |]{{0,20}}(?:{_TITLE.pattern})[\s|]{{0,20}}(?:{_NUMBER.pattern}|{_DATE})", re.MULTILINE
)
_SIGNATURE_DATE = re.compile(rf"(?<=。)[\s|]*\n[ |]*(?P<date>{_DATE}) ?(?P<time>{_TIME})?[\s|]*$")
_MAX_SIGNATURE_CHARACTERS = 400
_CELL = re.compile(rf"(?:(?![ ,;]{_LABEL_PATTERN})[^\n|。]){{1,2000}}")
_TWO_ROWS = re.compile(r"([^\n]{1,150}+)\n{1,2}([^\n]{1,2000})")
_NAME = re.compile(r"[^\s、,;]+")
_NAME_ENDING = re.compile(r"(?:[站段所台室局部处科场队区调长员人师]|司机|中心|公司|单位|列车|\))$")
# A cell can be empty, so the text after a label can be an item instead of a value.
_ORDER_TEXT = re.compile(
    rf"{DIRECTIVE.pattern}|准许|\d[日时]|接令|[间:]$|站间|:|^(?:因|由于|根据|准$)|^\(?[\d一]+[.)]|^[①⑴⒈]"
)
_ITEM_NUMBER = re.compile(r"[\d一]{1,3}(?:[ 、.]|$)")


@dataclass(slots=True)
class CommandForm:
    fields: Header = field(default_factory=Header)  # `date` is the unparsed text
    body_start: int = 0
    heading_spans: tuple[OffsetRange, ...] = ()  # a title that has an order word
    row_spans: list[OffsetRange] = field(default_factory=list)  # labelled rows after `body_start`


def parse_form(text: str) -> CommandForm:
    """`text` is normalized, with `|` between table cells."""
    form = _parse_header(text)
    if "\n" not in text:
        return form
    position = form.body_start
    while row := _LABELLED_ROW.search(text, position):
        start = position = row.start()
        while label := _LABEL.match(text, _skip(_VALUE_GAP, text, position)):
            if remove_layout(label[1]) in _AMBIGUOUS_LABELS and "\n" in text[position : label.start()]:
                break
            if (end := _read_labelled_value(text, label, form.fields)) == label.start():
                break
            position = end
        form.row_spans.append((start, position))
        position = max(position, row.end())
    if signature := _SIGNATURE_DATE.search(text, max(position, len(text) - _MAX_SIGNATURE_CHARACTERS)):
        _set_issue_time(signature, form.fields)
        form.row_spans.append(signature.span())
    return form


def find_second_header(text: str, start: int) -> int | None:
    """Returns the offset of a title that starts another command, after the first line of `text[start:]`."""
    match = _SECOND_HEADER.search(text, start + 1) if "\n" in text else None
    return match.start() if match and text[start : match.start()].rstrip(" |\n").endswith("。") else None


def _parse_header(text: str) -> CommandForm:
    form, is_certain = CommandForm(), False
    fields = form.fields
    while True:
        position = _skip(_GAP, text, form.body_start)
        if label := _LABEL.match(text, position):
            name = remove_layout(label[1])
            end = _read_columns(text, position, fields) or _read_labelled_value(text, label, fields)
            if end == label.start():
                break
            form.body_start, is_certain = end, is_certain or name not in _AMBIGUOUS_LABELS or name == "内容"
            if _LABEL_KEYS[name] == "body" and not _LABEL.match(text, _skip(_GAP, text, end)):
                break
        elif "title" not in fields and (match := _TITLE.match(text, position)):
            fields["title"], form.body_start = remove_layout(match[0]).rstrip(":"), match.end()
            form.heading_spans = (match.span(),) if DIRECTIVE.search(fields["title"]) else ()
            is_certain = is_certain or bool(_LINE_END.match(text, match.end()))
        elif "number" not in fields and (match := _NUMBER.match(text, position)):
            fields["number"], form.body_start = match["number"], match.end()
            is_certain = is_certain or bool(_LINE_END.match(text, match.end()))
        elif (match := _ISSUED.match(text, position)) and _set_issue_time(match, fields):
            form.body_start = match.end()
        else:
            break
    return form if is_certain or len(fields.keys() - {"time"}) >= 2 else CommandForm()


def _read_columns(text: str, start: int, fields: Header) -> int | None:
    """Reads a row of labels above a row of values. Returns the offset at which the header continues."""
    if not (rows := _TWO_ROWS.match(text, start)):
        return None
    labels = [remove_layout(cell) for cell in rows[1].rstrip(" |").split("|")]
    position, cells = rows.start(2), rows[2].split("|")
    if not (2 <= len(labels) <= len(cells) and all(label in _LABEL_KEYS for label in labels)):
        return None
    if labels[0] == "序号" or _LABEL.match(cells[0].strip()):
        return None
    for label, cell in zip(labels, cells, strict=False):
        key, value = _LABEL_KEYS[label], cell.strip()
        if key == "body" or (value and _read_value(value, 0, key, fields) is None):
            break
        position += len(cell) + 1
    return min(position, len(text))


def _read_labelled_value(text: str, label: re.Match[str], fields: Header) -> int:
    """Returns the end of the field. Returns the start of `label` if the label belongs to an item."""
    name, start = remove_layout(label[1]), _skip(_VALUE_GAP, text, label.end())
    key = _LABEL_KEYS[name]
    if key == "body" or name in ("序号", "命令外发") or _LABEL.match(text, start):
        return label.end()
    gap = text[label.end() : start]
    end = _read_value(text, start, key, fields, is_below_label="\n" in gap and "|" not in gap)
    if end is None and name in _AMBIGUOUS_LABELS and "\n" not in gap:
        return label.start()
    return end or label.end()


def _read_value(
    text: str, start: int, key: _LabelKey, fields: Header, *, is_below_label: bool = False
) -> int | None:
    """Returns the end of the value, or None if no value for `key` starts at `start`."""
    if key == "number":
        if match := _NUMBER_VALUE.match(text, start):
            fields.setdefault("number", match["number"])
        return match.end() if match else None
    if key in ("issued", "ignored") and (match := _ISSUED_VALUE.match(text, start)):
        # A second, different date is not the date of issue, so it stays in the body.
        return match.end() if key == "ignored" or _set_issue_time(match, fields) else None
    if key == "issued":
        return None
    names, end = _read_names(text, start, is_below_label=is_below_label)
    if not names:
        return None
    if key == "issuer":
        fields.setdefault("issuer", "".join(names))
    elif key == "recipients" or key == "copies":
        fields.setdefault(key, []).extend(names)
    return end


def _read_names(text: str, start: int, *, is_below_label: bool) -> tuple[list[str], int]:
    """Reads one cell, and the following lines while a line ends with a separator."""
    names: list[str] = []
    end = start
    while (cell := _CELL.match(text, start)) and not _ITEM_NUMBER.match(cell[0]):
        # If an order follows on the same line, the value ends at the first space or semicolon.
        for value in (cell[0].rstrip(), re.split("[ ;]", cell[0], maxsplit=1)[0]):
            cell_names = _NAME.findall(value)
            if _are_names(cell_names, requires_ending=is_below_label or bool(names)) and not (
                text.startswith("。", start + len(value)) and not _are_names(cell_names, requires_ending=True)
            ):
                break
        else:
            break
        names += cell_names
        end = start + len(value)
        start = _skip(_VALUE_GAP, text, end)
        if not value.endswith(("、", ",")) or _LABEL.match(text, start):
            break
    return names, end + text.startswith("。", end)


def _are_names(names: list[str], *, requires_ending: bool) -> bool:
    if any(_ORDER_TEXT.search(name) for name in names):
        return False
    # A long text needs the ending of a name, because it can be an order in unknown words.
    return all(_NAME_ENDING.search(name) or not (requires_ending or _is_long_name(name)) for name in names)


def _is_long_name(name: str) -> bool:
    return sum(not character.isascii() for character in name) > 5


def _set_issue_time(match: re.Match[str], fields: Header) -> bool:
    """Returns False, and sets nothing, if `fields` already has another date."""
    day = remove_layout(match["date"] or "")
    if day and fields.setdefault("date", day) != day:
        return False
    if match["time"]:
        fields.setdefault("time", parse_time_of_day(match["time"]))
    return True


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position
