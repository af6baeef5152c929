import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamer.tasks.incidents.reading.report import NormalizedReport
from streamer.tasks.incidents.reading.tagger import WINDOW_LENGTH, split_windows


@pytest.mark.parametrize("separator", ["\t", " ", "  ", "，", "|", " | "])
def test_a_table_becomes_label_and_value_pairs(separator):
    table = "\n".join(separator.join(row) for row in (["死亡", "重伤", "轻伤"], ["7", "0", "21"]))
    assert NormalizedReport(f"列车冲突。\n{table}").text == "列车冲突。死亡:7;重伤:0;轻伤:21。"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("|死亡|重伤|\n|---|---|\n|1|2|", "死亡:1;重伤:2。"),
        ("死亡\t重伤\t轻伤\n\t2\t4", "重伤:2;轻伤:4。"),
        ("死亡 重伤\n路内 1 0\n路外 2 3", "路内;死亡:1;重伤:0。路外;死亡:2;重伤:3。"),
        ("地点 甲站\n死亡 3", "地点甲站;死亡3"),
        ("死/重/轻：4/1/9", "死:4;重:1;轻:9;"),
        ("类别：□冲突 ☑火灾 □爆炸", "类别:☑火灾"),
        ("冲突□ 火灾☑ 爆炸□", "火灾☑"),
        ("造成□□死亡", "造成□□死亡"),
        ("损失（万元）：35\n人员伤亡：无", "损失(万元):35;人员伤亡:无"),
        ("死亡：\n重伤：2", "死亡:;重伤:2"),
        ("列车在区间脱\n轨，中断 2 小\n时 5 分", "列车在区间脱轨,中断2小时5分"),
        ("损失35万 2人受伤", "损失35万 2人受伤"),
        ("脱轨l4辆，损失62OO万元，L12次", "脱轨14辆,损失6200万元,L12次"),
    ],
)
def test_layouts_are_normalized(text, expected):
    assert NormalizedReport(text).text == expected


def test_a_table_value_keeps_its_offset():
    report = NormalizedReport("死亡\t重傷\n１２\t３")
    start = report.text.index("12")
    assert report.get_original_text(start, start + 2) == "１２"


@settings(derandomize=True, deadline=None, max_examples=500)
@given(
    st.lists(
        st.sampled_from([*"死亡 重伤 类别 3 12 无 □ ☑ ： / | ， 。".split(), " ", "\t", "\n"]), max_size=30
    ).map("".join)
)
def test_normalization_loses_no_digit_and_keeps_valid_offsets(text):
    report = NormalizedReport(text)
    assert len(report.offsets) == len(report.text)
    digit_offsets = [
        offset for offset, character in zip(report.offsets, report.text, strict=True) if character.isdigit()
    ]
    assert digit_offsets == [offset for offset, character in enumerate(text) if character.isdigit()]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 700), min_size=1, max_size=10))
def test_windows_lose_no_character(sentence_lengths):
    text = "".join("字" * length + "。" for length in sentence_lengths)
    windows = list(split_windows(text))
    assert "".join(windows) == text and all(0 < len(window) <= WINDOW_LENGTH for window in windows)
