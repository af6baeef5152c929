"""Every reason for the status `review`, with its English and Chinese text."""

from typing import NamedTuple

from streamer.schema.bilingual_code import BilingualCode


class ReviewCode(BilingualCode):
    """A member's lower-case name is the code that records carry, so a name never changes."""

    # Any task
    LOW_CONFIDENCE = "the model is unsure of its reading", "模型把握不足"
    NOT_CHINESE = "the model reads Chinese, and much of this text is not", "文本主要不是中文"

    # Commands
    NO_ACTION = "nothing is ordered, or the order was not understood", "未识别出指令"
    UNKNOWN_ORDER = "an order fits no kind", "指令类型不明"
    UNACCOUNTED_TRAIN = "a train is in no action", "原文中有车次未被采用"
    UNACCOUNTED_DATE = "a date is in no action", "原文中有日期未被采用"
    UNACCOUNTED_POST = "a kilometre post is in no action", "原文中有里程未被采用"
    UNACCOUNTED_SPEED = "a speed is in no action", "原文中有速度未被采用"
    UNACCOUNTED_SCOPE = (
        "a track, a switch, a class of trains or a time of validity is in no action",
        "原文中有适用范围或时效未被采用",
    )
    UNACCOUNTED_MODIFIER = (
        "a word that can negate, withdraw, condition or except has no sure role",
        "否定、取消、条件或除外用语的作用不明",
    )
    UNFAMILIAR_CLAUSE = (
        "words beside an order are new to the model, and could change it",
        "指令附近有模型未见过的措辞",
    )
    UNACCOUNTED_ORDER = "an order word is in no action", "原文中有指令用语未被采用"
    UNSUPPORTED_KIND = "no word in the text orders an action's kind", "原文中没有对应的指令用语"
    INCOMPLETE_ACTION = "an action lacks a field that its kind needs", "指令缺少必要信息"
    CONFLICTING_ACTIONS = "a train both runs and is suspended", "内容相互矛盾"
    MALFORMED_ANSWER = "part of the model's answer could not be used", "模型的结果不完整"
    IMPOSSIBLE_DATE = "a date or a range of dates does not exist", "日期不合理"
    IMPOSSIBLE_TRAIN = "a train number is malformed", "车次不合理"
    IMPOSSIBLE_SPEED = "a speed is out of range", "速度不合理"
    IMPOSSIBLE_POST = "a kilometre post is out of range", "里程不合理"
    IMPOSSIBLE_TIME = "a time of day does not exist", "时刻不合理"
    UNFILLED_PLACEHOLDER = "a placeholder or a blank was not filled in", "有未填写的占位符或空白"
    SAME_ENDPOINTS = "a section has the same station or post at both ends", "起止车站或里程相同"
    MALFORMED_POST = "a kilometre post has 1000 metres or more", "里程的米数不合理"
    INCOMPLETE_POST = "one end of a range of posts has no kilometres", "里程缺少公里数"
    IMPLAUSIBLE_SPEED = "a limit exceeds the speed at which the trains can run", "限速值高于列车最高速度"
    CONFLICTING_SPEEDS = "the same trains have two speed limits at one location", "同一地段有两个限速值"
    CONFLICTING_ORDERS = "opposite orders apply to one location at one time", "同一地点同一时间的指令相反"
    REVERSE_ON_OWN_TRACK = (
        "reverse running is ordered on the train's normal track",
        "反方向行车的线别与车次不符",
    )
    INCOMPLETE_DATE = "a date needs the day of issue; send issued_at", "日期不完整，且没有发令日期"
    DISTANT_DATE = "a date is far from the day of issue", "日期距发令日期过远"
    BAD_ISSUED_AT = "the value of issued_at is unusable", "发令时间无法识别"
    AMBIGUOUS_ISSUE_DATE = (
        "another key of the message holds a date that would give other dates; "
        "send the day of issue as issued_at alone",
        "消息中有多个可能的发令日期",
    )
    UNREAD_WORDING = "an action cannot hold some of the wording", "有无法表示的措辞"
    UNREAD_HEADING = "the actions do not account for a heading that governs the item", "条目的总起句未被采用"
    AMBIGUOUS_NUMBERING = "it is uncertain which heading or item an item belongs to", "条目的层级或指代不明"
    LONG_ITEM = "the item was read in parts, which may have lost each other's context", "条目过长，已分段解析"

    # Incidents
    CASUALTIES_UNKNOWN = "the number of casualties is not stated", "伤亡情况不明"
    SEVERITY_UNKNOWN = "the severity of the injuries is not stated", "伤情程度不明"
    LOSS_UNKNOWN = "the direct economic loss is not stated", "直接经济损失不明"
    DAMAGE_UNKNOWN = "the degree of damage to rolling stock is not stated", "机车车辆破损程度不明"
    DURATION_UNKNOWN = "the duration of an interruption or a delay is not stated", "中断或耽误时间不明"
    TRAIN_CLASS_UNKNOWN = "the grade depends on whether it was a passenger train", "客货列车类别不明"
    LINE_CLASS_UNKNOWN = "the grade depends on whether the line is a busy trunk", "是否为繁忙干线不明"
    TRACKS_UNKNOWN = "the grade depends on which tracks were affected", "受影响的线别不明"
    FIGURE_UNCERTAIN = "a figure may be higher than the one that was read", "数字不确定"
    EVENT_UNSURE = "the kind of event is uncertain", "事件类型不确定"
    MAYBE_REAL = "the report may describe a drill, a case study or a false alarm", "可能是演练、案例或误报"
    GRADE_DISPUTED = "the report states a higher grade", "报告自述的等级更高"
    RULE_UNCONFIRMED = "the grade depends on an unconfirmed rule", "等级取决于未经确认的规则"
    UNFAMILIAR_WORDING = "most of the words are new to the model", "多数用词模型未见过"

    # Hazards
    NOVEL = "the finding fits none of the model's labels", "不属于已有类别"
    SEVERAL_PROBLEMS = "parts of the finding belong to other labels", "包含多类问题"
    NO_DEPARTMENT = "the problem library gives no department for the label", "未指定责任部门"

    # Reports
    MISSING_SECTION = (
        "a section or the toll of an investigation report was not found",
        "调查报告的部分内容未找到",
    )

    # Literature
    PARTLY_READ = "the model read only the start of this text", "文本过长，模型只读了开头"
    TOO_SHORT = "the text is no longer than a summary", "文本过短"
    INCOMPLETE_SUMMARY = "the model did not finish, or could not write, its summary", "摘要不完整"
    REPEATS_ITSELF = "a phrase is in the summary twice", "摘要中有重复"


class ReviewReason(NamedTuple):
    code: ReviewCode
    detail: str = ""  # replaces the code's English text, to name the values

    def __str__(self) -> str:
        """The form that records carry."""
        return f"{self.code.code}: {self.detail or self.code.english}"

    def add_suffix(self, suffix: str) -> ReviewReason:
        return ReviewReason(self.code, f"{self.detail or self.code.english} {suffix}")


def describe_low_confidence(confidence: float, threshold: float) -> ReviewReason:
    return ReviewReason(
        ReviewCode.LOW_CONFIDENCE, f"{confidence:.2f}, where this model needs {threshold:.2f}"
    )
