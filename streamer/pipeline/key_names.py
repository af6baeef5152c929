"""The spellings of the input keys. JSON keys and file columns share this one table."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache

from streamer.tasks.registry import TASKS

# Each list is in order of preference.
TEXT_NAMES = (
    "命令内容 调度命令 调度命令内容 调令内容 命令正文 命令 "
    "事故概况 事故经过 事故概述 事故简况 事故描述 事故情况 事件概况 事件经过 事件描述 故障概况 概况 "
    "问题描述 问题内容 存在问题 发现问题 检查问题 问题 隐患描述 隐患内容 隐患 "
    "内容 正文 文本 原文 描述 content description"
).split()
ID_NAMES = "编号 命令编号 命令号码 命令号 事故编号 问题编号 隐患编号 command_id".split()
ROW_NUMBER_NAMES = "序号 行号 row_no".split()
ISSUE_TIME_NAMES = (
    "issue_time issued_time issue_date issued_date issued_on issue_at issued date_issued "
    "发令日期 发令时间 命令日期 命令时间 下达日期 下达时间 签发日期 签发时间 发布日期 发布时间 "
    "受令日期 受令时间 reported_at report_time report_date "
    "报告时间 报告日期 上报时间 上报日期 填报时间 填报日期"
).split()
# In an incident ledger these hold the time of the accident, which does not order its reports.
GENERIC_TIME_NAMES = "日期 date 时间".split()

_DECORATION = re.compile(r"\([^()]*\)\s*$|[\s_*:\ufeff\u200b\"'-]")


def get_spellings(task: str) -> Mapping[str, Sequence[str]]:
    """Each input key's other names for `task`. TEXT_NAMES are tried after those given for `text`."""
    spec = TASKS[task].input
    return {
        "id": [*spec.key_names, "编号"] if spec.key_names else ID_NAMES,
        "row_number": ROW_NUMBER_NAMES,
        "meta": (),
        "text": spec.text_names,
        "issued_at": ISSUE_TIME_NAMES + (GENERIC_TIME_NAMES if spec.uses_issue_date else []),
    }


def is_key_name(name: str) -> bool:
    """Whether `name` is one of any task's `key_names`."""
    return normalize_name(name) in _get_key_names()


@cache
def _get_key_names() -> frozenset[str]:
    return frozenset(normalize_name(name) for spec in TASKS.values() for name in spec.input.key_names)


def normalize_name(name: str) -> str:
    """`命令 内容（必填）` gives 命令内容; `Issued At` and `issuedAt` give the same as `issued_at`."""
    return _normalize_short_name(name[:200])


@lru_cache(maxsize=1024)  # keys repeat from message to message
def _normalize_short_name(name: str) -> str:
    return _DECORATION.sub("", unicodedata.normalize("NFKC", name)).casefold()
