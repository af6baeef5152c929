"""Transformations of a report that must not change its grade, through the real models."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.incidents.results import get_rank

deterministic = settings(derandomize=True, deadline=None, max_examples=120)
EVENTS = ["31208次货物列车与汽车相撞", "K456次旅客列车发生火灾", "两列货物列车在站内冲突", "调车作业发生冲突"]
# The form's label, the prose template and the largest value.
FIELDS = [
    ("死亡（人）", "死亡{}人", 35),
    ("重伤（人）", "重伤{}人", 60),
    ("轻伤（人）", "轻伤{}人", 40),
    ("直接经济损失（万元）", "直接经济损失{}万元", 6000),
    ("中断行车（分钟）", "中断行车{}分钟", 700),
]
UNRELATED_SENTENCES = [
    "车间下午安排了防汛演习。",
    "售票厅的烟雾探头昨晚响过一次，查明是误报。",
    "近三年本段没有职工伤亡。",
    "本条信息由夜班调度整理。",
    "假如暴雨持续，河水可能漫过便道。",
    "下月将开展冲突事故案例教育。",
    "机房的打印机缺纸了。",
    "前发第12号通知作废。",
]
field_values = st.lists(
    st.sampled_from(FIELDS).flatmap(
        lambda field: st.tuples(st.just(field), st.integers(0, 3) | st.integers(0, field[2]))
    ),
    min_size=2,
    max_size=5,
    unique_by=lambda pair: pair[0],
)


def format_prose(event, values):
    return "，".join([event, *(field[1].format(value) for field, value in values)]) + "。"


def format_form(event, values):
    return "\n".join([f"{event}。", *(f"{field[0]}：{value}" for field, value in values)])


def format_table(event, values):
    rows = [field[0] for field, _ in values], [str(value) for _, value in values]
    return "\n".join([f"{event}。", *map("\t".join, rows)])


@deterministic
@given(
    st.builds(format_prose, st.sampled_from(EVENTS), field_values)
    | st.sampled_from(
        ["41006次脱轨5辆。", "调车机挤了7号道岔。", "T12次冒进出站信号。", "巡道工被列车撞倒身亡。"]
    ),
    st.sampled_from(UNRELATED_SENTENCES),
    st.booleans(),
)
def test_an_unrelated_sentence_never_lowers_the_grade(grade_report, report, sentence, is_before):
    extended = sentence + report if is_before else report + sentence
    assert get_rank(grade_report(extended)) >= get_rank(grade_report(report))


@deterministic
@given(st.sampled_from(EVENTS), field_values, st.randoms())
def test_the_order_of_form_fields_changes_nothing(grade_report, event, values, random):
    def summarize_form(values):
        fields = grade_report(format_form(event, values)).fields
        return fields["item"], fields["grade"], {fact["name"]: fact["value"] for fact in fields["facts"]}

    assert summarize_form(values) == summarize_form(random.sample(values, len(values)))


@deterministic
@given(st.sampled_from(EVENTS), field_values)
def test_prose_form_and_table_agree(grade_report, event, values):
    results = [
        grade_report(format_report(event, values))
        for format_report in (format_prose, format_form, format_table)
    ]
    assert len({(result.fields["grade"], result.fields["item"]) for result in results}) == 1
