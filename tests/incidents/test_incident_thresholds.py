"""Tests both sides of every threshold, through the real model, fact extraction and rule table."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamer.tasks.incidents.schema import GRADES

ESPECIALLY_MAJOR, MAJOR, RELATIVELY_MAJOR = "especially_major", "major", "relatively_major"
BUSY_LINE, OTHER_LINE = "京沪线", "湘桂线"
COLLISION = "货物列车与汽车相撞，"
# Template -> {threshold: expected label from that value up}. The first threshold is the minimum value.
THRESHOLDS = {
    COLLISION + "死亡{}人": {0: "C5", 1: "B1", 2: "A1", 3: RELATIVELY_MAJOR, 10: MAJOR, 30: ESPECIALLY_MAJOR},
    COLLISION + "重伤{}人": {
        0: "C5",
        1: "B2",
        5: "A2",
        10: RELATIVELY_MAJOR,
        50: MAJOR,
        100: ESPECIALLY_MAJOR,
    },
    COLLISION + "直接经济损失{}元": {
        1: "C5",
        10**6: "B3",
        5 * 10**6: "A3",
        10**7: RELATIVELY_MAJOR,
        5 * 10**7: MAJOR,
        10**8: ESPECIALLY_MAJOR,
    },
    "旅客列车脱轨{}辆": {1: "A4.4", 2: RELATIVELY_MAJOR, 18: MAJOR},
    "货物列车脱轨{}辆": {1: "C2", 2: "B4.7", 4: "A4.9", 6: RELATIVELY_MAJOR, 60: MAJOR},
    "调车作业中脱轨{}辆": {1: "D2", 60: "D2"},
    BUSY_LINE + COLLISION + "中断上行线{}分钟": {1: "C5", 60: "B4.1", 180: "A4.1", 360: RELATIVELY_MAJOR},
    BUSY_LINE + COLLISION + "上下行中断{}分钟": {1: "C5", 60: "B4.1", 120: "A4.1", 360: RELATIVELY_MAJOR},
    OTHER_LINE + COLLISION + "中断上行线{}分钟": {1: "C5", 120: "B4.2", 360: "A4.2", 600: RELATIVELY_MAJOR},
    OTHER_LINE + COLLISION + "上下行中断{}分钟": {1: "C5", 120: "B4.2", 180: "A4.2", 600: RELATIVELY_MAJOR},
    BUSY_LINE + "接触网断线，中断行车{}分钟": {1: "C14", 360: RELATIVELY_MAJOR},
    BUSY_LINE + "旅客列车脱轨2辆，中断行车{}分钟": {1: RELATIVELY_MAJOR, 1440: MAJOR},
    OTHER_LINE + "旅客列车脱轨2辆，中断行车{}分钟": {1: RELATIVELY_MAJOR, 2880: MAJOR},
    BUSY_LINE + "货物列车脱轨6辆，中断行车{}分钟": {1: RELATIVELY_MAJOR, 1440: MAJOR},
    OTHER_LINE + "货物列车脱轨6辆，中断行车{}分钟": {1: RELATIVELY_MAJOR, 2880: MAJOR},
    BUSY_LINE + "旅客列车脱轨18辆，中断行车{}分钟": {1: MAJOR, 2880: ESPECIALLY_MAJOR},
    BUSY_LINE + "货物列车脱轨60辆，中断行车{}分钟": {1: MAJOR, 2880: ESPECIALLY_MAJOR},
    BUSY_LINE + "旅客列车脱轨{}辆，中断行车48小时": {1: RELATIVELY_MAJOR, 2: MAJOR, 18: ESPECIALLY_MAJOR},
    BUSY_LINE + "货物列车脱轨{}辆，中断行车48小时": {1: RELATIVELY_MAJOR, 6: MAJOR, 60: ESPECIALLY_MAJOR},
    OTHER_LINE + "旅客列车脱轨{}辆，中断行车48小时": {1: RELATIVELY_MAJOR, 2: MAJOR, 18: MAJOR},
    "旅客列车与汽车相撞，耽误本列{}分钟": {1: "C5", 60: "B4.3", 240: "A4.3"},
    "旅客列车发生火灾，中途摘车{}辆": {0: "C3", 1: "B4.4", 2: "A4.5"},
    "调车冲突，客车大破{}辆": {0: "D1", 1: "B4.5", 2: "A4.6"},
    "调车冲突，客车报废{}辆": {0: "D1", 1: "A4.6"},
    "调车冲突，机车中破{}台": {0: "D1", 1: "B4.6"},
    "调车冲突，机车大破{}台": {0: "D1", 1: "A4.7"},
    "调车冲突，动车组中破{}辆": {0: "D1", 1: "A4.8"},
    "旅客列车因机车故障耽误本列{}分钟": {1: "none", 60: "D21"},
    "货物列车因机车故障耽误本列{}分钟": {1: "none", 120: "D21"},
    "正线轨道电路故障，影响行车{}分钟": {1: "none", 120: "D21"},
}


def generate_boundary_cases():
    for text, labels in THRESHOLDS.items():
        previous_label = None
        for threshold, label in labels.items():
            if previous_label:
                yield text.format(threshold - 1), previous_label
            yield text.format(threshold), label
            previous_label = label


@pytest.mark.parametrize(("text", "label"), list(generate_boundary_cases()))
def test_each_side_of_each_threshold(grade_report, text, label):
    result = grade_report(text)
    assert (result.fields["item"] or result.fields["grade"]) == label
    assert result.review_reasons == []


MAX_VALUES = {
    "死亡{}人": 35,
    "重伤{}人": 110,
    "直接经济损失{}万元": 11000,
    "脱轨{}辆": 65,
    "中断行车{}分钟": 3000,
    "耽误本列{}分钟": 300,
    "机车大破{}台": 2,
}


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    st.sampled_from([BUSY_LINE, OTHER_LINE, ""]),
    st.sampled_from(
        ["旅客列车发生冲突", "货物列车起火", "列车撞上汽车", "调车冲突", "K12次机车故障", "接触网塌网"]
    ),
    st.fixed_dictionaries(
        {}, optional={template: st.integers(1, max_value) for template, max_value in MAX_VALUES.items()}
    ),
    st.sampled_from(list(MAX_VALUES)),
    st.integers(1, 3000),
)
def test_a_worse_fact_never_lowers_the_grade(
    grade_report, line, event, values, increased_template, increment
):
    def get_grade_rank(values):
        text = "，".join([line + event, *(template.format(value) for template, value in values.items())])
        return GRADES.index(grade_report(text).fields["grade"])

    assert get_grade_rank(
        values | {increased_template: values.get(increased_template, 0) + increment}
    ) >= get_grade_rank(values)
