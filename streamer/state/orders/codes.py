"""The codes of findings and doubts, with their English and Chinese text."""

from streamer.schema.bilingual_code import BilingualCode


class FindingCode(BilingualCode):
    # Against other orders
    TRAIN_INTO_BLOCKED_SECTION = "a train is sent onto a blocked track", "向封锁区间或线路放行列车"
    TRAIN_INTO_DEAD_SECTION = "a multiple unit is sent where the power is off", "向停电区段放行动车组"
    POWER_ON_DURING_WORKS = "power is restored while works are in force", "施工未结束即送电"
    CONFLICTING_SPEEDS = "two speed limits differ at one location", "同一地段限速值不一致"
    PROHIBITED_ORDER = "another order prohibits this one", "与禁止性命令抵触"
    TRAIN_RUNS_AND_IS_SUSPENDED = "a train both runs and is suspended", "同一车次既开行又停运"
    OPPOSITE_ORDERS = "a train is ordered both to stop and to pass", "同一车次既停车又通过"
    UNMATCHED_CANCELLATION = "no order in the register matches this one", "未找到被取消或变更的命令"

    # Of a draft alone
    UNCERTAIN_CANCELLATION = (
        "the draft does not clearly end this order, which would stay in force",
        "草稿未能明确解除该命令，该命令仍然有效",
    )
    DRAFT_NEEDS_REVIEW = (
        "the draft was not fully understood, so the check is incomplete",
        "草稿未被完全理解，检查不完整",
    )

    # Against the network file
    UNKNOWN_STATION = "the network file has no such station", "路网文件中没有该车站"
    UNKNOWN_LINE = "the network file has no such line", "路网文件中没有该线路"
    STATIONS_NOT_ADJACENT = "the stations are not neighbours", "两站不相邻"
    POST_OUTSIDE_SECTION = "a kilometre post is outside the section", "里程不在该区间内"
    MISSING_TRACK = "a limit on a double line names no track", "双线限速未写明上下行"
    SPEED_ABOVE_LINE_SPEED = "a limit exceeds the line speed", "限速值高于线路允许速度"


class DoubtCode(BilingualCode):
    """Why an active order is unconfirmed."""

    UNDER_REVIEW = "its record is under review", "该命令的解析结果待复核"
    NO_ISSUE_TIME = "neither a time of issue nor a date is known", "发令时间和执行日期均不明"
    NO_END_TIME = "it states no end, and may have expired", "未写明终止时间，可能已失效"
    ENDING_UNDER_REVIEW = "a record that would end or change it is under review", "解除或变更它的命令待复核"
    ENDING_TIME_UNKNOWN = (
        "it is unknown when another command ends it, or which was issued first",
        "解除时间或发令先后不明",
    )
    ENDING_SCOPE_UNCLEAR = "another command may end it, or a part of it", "另一命令可能全部或部分解除了它"
    ENDING_WITHDRAWN = "the command that ended it was withdrawn", "解除它的命令已被取消"
    AMBIGUOUS_NUMBER = "a revoked number or item fits several orders", "被取消的命令号或项号不唯一"
    UNCLEAR_AMENDMENT = "an amendment does not say what replaces it", "更正命令未写明如何变更"
    POSSIBLY_EXTENDED = (
        "it has passed its end, but works here were extended",
        "已过终止时间，但该处施工已延时",
    )
