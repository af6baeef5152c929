"""Finds the words that can negate, withdraw, condition or except an order, or make it a mere report.

The lists are deliberately generous, and end in single characters so that they also match compounds that
nobody listed. They decide nothing: the model gives each mark a role, of which "harmless" is one.
"""

import re

# Compounds that contain a marked character but cannot modify an order.
_NEUTRAL_WORDS = (
    "未尽 无动力 无线 无砟 无缝 无障碍 不足 不良 不明 非常 分别 行别 线别 局别 级别 类别 "
    "识别 特别 个别 缓解 缓行 免费 休息 排除 消除 清除 拆除 切除 除冰 除雪 除草 如下 后续 "
    "后方站 后方区间 后部 机后 最后 前后 后退 先后 待避 接待 等级 一等 二等 特等 担当 当日 "
    "当天 应当 适当 相当 当前 当班 目视 监视 视频 电视 巡视 耽误 延误 误差 报废 撤出 撤离 "
    "刚才"
)
_WORDS_BY_TYPE = {
    "exception": "除外 以外 之外 不含 不包括 不包含 不在此 不在其 不受此 不适用 例外 豁免 照常 其中 除",
    "tentative": "预计 预定 预告 预报 计划 申请 请求 请示 建议 提议 可能 或将 或许 也许 准备 是否 能否 "
    "可否 失败 另行 原定 演练 演习 模拟 考虑 打算 有望 据悉 据说 网传 听说 草案 草稿 征求 "
    "研究 希望 参考 示例 举例 估计 大概 何时 意向 酝酿 商议 讨论 曾 拟 吗 ?",
    "withdrawal": "取消 撤销 撤消 撤回 撤除 收回 作废 废止 解除 停止 终止 中止 暂停 停用 停办 注销 失效 "
    "作罢 放弃 叫停 结束 删除 去除 去掉 免除 更正 有误 错误 误发 错发 改期 退出 告吹 算了 "
    "吊销 冻结 过期 追回 中断 退回 打消 推翻 勾销 停掉 撤 废 罢 弃 删 误 销",
    "condition": "如果 假如 假使 假若 假设 假定 倘若 如遇 如有 若遇 一旦 一经 一俟 万一 只要 只有 除非 "
    "等到 等待 要是 但凡 方可 方能 方准 方得 即可 前提 条件 为准 届时 酌情 之前 以前 取决 "
    "必要 经批准 经同意 倘 凡 若 如 待 俟 等 遇 当 视 须 才 再 则 后 的话 情况下",
    "negation": "不得 不准 不许 不予 不可 不能 不要 不宜 不应 不必 不用 不需 不再 暂不 暂缓 暂勿 严禁 "
    "禁止 切勿 尚未 未予 无需 无须 拒绝 驳回 否决 搁置 推迟 延期 延后 延迟 推后 顺延 杜绝 "
    "防止 避免 谢绝 反对 难以 严防 谨防 制止 阻止 保留 且慢 不 未 勿 毋 莫 别 甭 非 无 "
    "没 禁 否 拒 驳 免 休 缓 忌 弗 搁",
}
MARK_TYPES = tuple(_WORDS_BY_TYPE)
_TYPE_OF_WORD = {word: name for name, words in _WORDS_BY_TYPE.items() for word in words.split()}
MARK_WORDS = tuple(_TYPE_OF_WORD)
# 时 is "when" unless it is in a compound or a time of validity.
# Every alternative of MARK starts with a literal, which lets `re` skip all other characters quickly.
_WHEN = "时(?<![令同临小及随暂即现按准计用定延超分\\d]时)(?![起止间刻分速段长期至到(])"
MARK = re.compile(
    "|".join([*map(re.escape, sorted([*_NEUTRAL_WORDS.split(), *MARK_WORDS], key=len, reverse=True)), _WHEN])
)
_TYPE_OF_WORD["时"] = "condition"


def get_mark_type(word: str) -> str | None:
    """Returns None for the neutral compounds, which MARK also matches."""
    return _TYPE_OF_WORD.get(word)


def find_marks(text: str) -> list[tuple[str, int, int]]:
    """Returns the type, start and end of each mark in `text`."""
    return [
        (_TYPE_OF_WORD[match[0]], *match.span()) for match in MARK.finditer(text) if match[0] in _TYPE_OF_WORD
    ]
