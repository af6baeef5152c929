"""Classifies a cell or a line by its form: a name, a field name, prose or a note."""

import re

from streamer.pipeline.key_names import normalize_name

_MAX_NAME_CHARACTERS = 20
# The head nouns of Chinese field names, and the field names that have no such noun.
_FIELD_NAME = re.compile(
    r"(?:.*(?:时间|时刻|日期|时长|地点|处所|位置|区间|里程|单位|部门|岗位|姓名|名称|电话|编号|序号|号码|车次"
    r"|[人辆件次台]数|数量|金额|损失|等级|级别|类别|类型|种类|性质|线别|局别|行别|原因|措施|意见|结果|状态|情况"
    r"|概况|经过|内容|描述|说明|备注|条款|伤亡|标题|摘要|关键词|(?:报告|填报|填表|发令|受令|签发|负责|责任|审核)人)"
    r"|死亡|重伤|轻伤|失踪|天气|线路|调度员|签发|中断行车|id|text|date|time|name|notes?|remarks?)\d?"
)
_SENTENCE_END = re.compile("[。；]")
_COUNT = re.compile(r"\d ?(?:人|次|辆)|(?:死亡|重伤)\d")
_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?|(?:\d{4}年)?\d\d?月\d\d?日")
_UNIT = re.compile(r"[(（]?(?:单位[:：])?(?:[万亿千]?元|人|辆|台|起|小时|分钟?|[kK]?m(?:/h)?|h|min)[)）]?")
_NOTE = re.compile(r"(?:(?:填[表写报])?说明|[备附]?注|注意)\d?[:：]|[^，,]*如下[:：。]?$")
_FORWARD_REFERENCE = re.compile(
    "(?:下列|以下|下表)各?次?(?:旅客|货物|动车组)?(?:列车|车次|车站|区[段间]|车辆)"
)
_SIGNATURE = re.compile(r"(?:填[表报]|制表|审[核批]|复核|负责|签发|联系)[^:：]{0,3}[:：].{0,60}")
_LABELLED_LINE = re.compile(r"([^:：|\t\n]{1,30})[:：|\t]")
_SECTION_NUMBER = re.compile(r"^\W*(?:[一二三四五六七八九十]+|\d{1,2})[、.．)）]|[【】\[\]]")


def has_sentence_end(text: str) -> bool:
    return _SENTENCE_END.search(text) is not None


def is_field_name(cell: str) -> bool:
    """Whether `cell` reads as the name of a column or of a form's field, such as 死亡人数."""
    name = normalize_name(cell)
    return len(name) <= _MAX_NAME_CHARACTERS and "," not in name and bool(_FIELD_NAME.fullmatch(name))


def is_name(cell: str) -> bool:
    """Whether `cell` could be a column name. It could also be a short value, such as 脱轨."""
    if has_sentence_end(cell):
        return False
    name = normalize_name(cell)
    return len(name) <= _MAX_NAME_CHARACTERS and (not re.search(r"\d", name) or is_field_name(cell))


def has_count(text: str) -> bool:
    """Whether `text` has a number of people or vehicles, or a train number."""
    return _COUNT.search(text) is not None


def is_footer(cell: str) -> bool:
    """Whether `cell` is a signature or a note below a table, such as 制表人：某某."""
    return bool(_SIGNATURE.fullmatch(cell) or _NOTE.match(cell)) and not has_count(cell)


def is_unit(cell: str) -> bool:
    return _UNIT.fullmatch(cell) is not None


def is_date(cell: str) -> bool:
    return len(cell) <= 24 and bool(_DATE.match(cell)) and not is_prose(cell)


def is_prose(text: str) -> bool:
    return has_sentence_end(text) or (len(text) >= 12 and "，" in text) or has_count(text)


def is_body(line: str) -> bool:
    """Whether `line` is prose other than a table's introduction or note, or a sentence that needs a table."""
    if _FORWARD_REFERENCE.search(line):
        return True
    return is_prose(line) and (not _NOTE.match(line.strip()) or has_count(line))


def find_label(line: str) -> str | None:
    """The field name that starts `line`, as in 地点：甲站 or the section heading 二、伤亡情况."""
    match = _LABELLED_LINE.match(line)
    label = _SECTION_NUMBER.sub("", match[1] if match else line[:200].partition("】")[0])
    return normalize_name(label) if is_field_name(label) else None
