"""The baseline: regular expressions instead of the model, with the same lexer and expander."""

import re
from collections.abc import Sequence

from streamer.tasks.commands.task import CommandTask, ParserOutput

_VERBS = {
    "suspend": "停运|停开",
    "resume": "恢复开行|恢复运行",
    "add": "加开|开行|折返开|工程车|轨道车|探伤车",
    "change_origin": "始发$",
    "change_stock": "车[底体].*改为",
    "terminate": "运行至",
    "divert": "迂回",
    "attach": "加挂",
    "detach": "甩",
    "roster": r"<stock:\d+>:",
    "standby": "热备",
    "shunt": "存车",
    "ticketing": "票额|发售",
    "lift_speed_limit": "取消.*限速|限速取消",
    "revoke": "命令.*取消|取消.*命令",
    "enter_blocked": "进入.*封锁",
    "block": "封锁",
    "reopen": "开通",
    "speed_limit": "限速",
    "rescue": "救援",
    "telephone_block": "改用电话闭塞",
    "restore_block": "恢复基本闭塞",
    "reverse_running": "反方向",
    "single_line": "单线行车",
    "lower_pantograph": "降弓",
    "power_off": "停电",
    "power_on": "送电",
    "extend_works": "延长|延时",
    "works": "施工|维修作业",
    "normal_weather": "恢复正常",
    "bad_weather": "天气恶劣",
    "extra_stop": "临时停车",
    "back_up": "退行",
}
_NAME = r"<(?:place|unknown):\d+>"
_SECTION = re.compile(rf"({_NAME})站?(?:[-至]{_NAME}站?)*[-至]({_NAME})")
_ENTRY = re.compile(rf"(<date:\d+>)|(?:({_NAME})开)?(<train:\d+>)")
_KINDS = list(_VERBS)


class RegexParser(CommandTask):
    def predict(self, model_inputs: Sequence[str]) -> list[ParserOutput]:
        return [
            ParserOutput(" ".join(_predict_symbols(source.replace(" ", ""))), 1.0) for source in model_inputs
        ]


def _predict_symbols(source: str) -> list[str]:
    symbols: list[str] = []
    date: list[str] = []
    pending_entries: list[list[str]] = []
    stock = re.findall(r"<stock:\d+>", source)[-1:]
    for clause in re.split("([,。;])", source):
        for written_date, origin, train in _ENTRY.findall(clause):
            if written_date:
                date = [written_date]
            else:
                pending_entries.append([train, *date, *(["[from]", origin] if origin else [])])
        kind = next((kind for kind, verb in _VERBS.items() if re.search(verb, clause)), None)
        running = kind is not None and _KINDS.index(kind) >= _KINDS.index("lift_speed_limit")
        if kind is not None and (
            pending_entries or kind in ("standby", "shunt") or (running and not symbols)
        ):
            section = _SECTION.search(source if running else clause)
            details = re.findall(r"<(?:direction|post|speed):\d+>", clause) if running else []
            details += re.findall(r"<number:\d+>", clause)[:1] if kind == "revoke" else []
            details += stock if kind in ("add", "resume", "roster", "change_stock", "standby") else []
            for entry in pending_entries or [[] if kind == "revoke" else date]:
                ends = ["[from]", section[1], "[to]", section[2]] if section and "[from]" not in entry else []
                symbols += [f"[{kind}]", *entry, *ends, *details]
        if kind is not None or clause in ("。", ";"):
            pending_entries = []
    return symbols
