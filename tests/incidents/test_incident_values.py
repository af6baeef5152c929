from math import inf

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamer.tasks.incidents.reading.lexer import find_quantities
from streamer.tasks.incidents.reading.report import NormalizedReport
from streamer.tasks.incidents.reading.roles import Role
from streamer.tasks.incidents.reading.values import parse_quantity
from streamer.text.numerals import parse_numeral

deterministic = settings(derandomize=True, deadline=None, max_examples=200)


def parse_last_quantity(text, role):
    normalized = NormalizedReport(text).text
    return parse_quantity(normalized, find_quantities(normalized)[-1], role)


def format_chinese_numeral(value, digits="零一二三四五六七八九", units=("", "十", "百", "千")):
    for size, name in ((10**8, "亿"), (10**4, "万")):
        if value >= size:
            high, low = divmod(value, size)
            zero_filler = "零" if 0 < low < size // 10 else ""
            return (
                format_chinese_numeral(high, digits, units)
                + name
                + zero_filler
                + (format_chinese_numeral(low, digits, units) if low else "")
            )
    digit_units = [(int(digit), units[len(str(value)) - 1 - index]) for index, digit in enumerate(str(value))]
    numeral = "".join(digits[digit] + unit if digit else "零" for digit, unit in digit_units)
    return numeral.replace("零零", "零").rstrip("零")


@deterministic
@given(st.integers(1, 10**10))
def test_a_loss_parses_identically_in_every_numeral_format(yuan):
    financial = format_chinese_numeral(yuan, "零壹贰叁肆伍陆柒捌玖", ("", "拾", "佰", "仟"))
    assert parse_numeral(format_chinese_numeral(yuan)) == yuan
    for numeral in (str(yuan), f"{yuan:,}", format_chinese_numeral(yuan), financial, f"{yuan / 10**4:.4f}万"):
        assert parse_last_quantity(f"损失{numeral}元", Role.LOSS_YUAN) == (yuan, yuan)


@deterministic
@given(
    st.integers(1, 47),
    st.integers(1, 59),
    st.sampled_from(["{}小时{}分", "{}h{}min", "{}个小时零{}分钟", "{}:{:02}"]),
)
def test_hours_and_minutes_parse_in_every_format(hours, minutes, template):
    assert (
        parse_last_quantity(template.format(hours, minutes), Role.DELAY_MINUTES).value == 60 * hours + minutes
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("仨", (3, 3)),
        ("七八个", (7, 8)),
        ("两三个", (2, 3)),
        ("十七八人", (17, 18)),
        ("十几人", (12, 19)),
        ("20余人", (20, 29)),
        ("数十人", (20, 90)),
        ("上百人", (100, 199)),
        ("3至5人", (3, 5)),
        ("近30人", (27, 30)),
        ("不足10人", (1, 9)),
        ("至少4人", (4, 8)),
        ("3 4人", (4, inf)),
    ],
)
def test_an_approximate_count_has_a_range(text, expected):
    assert parse_last_quantity(text, Role.DEATHS) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1亿2000万元", (120_000_000, 120_000_000)),
        ("一点五亿", (150_000_000, 150_000_000)),
        ("两个亿", (200_000_000, 200_000_000)),
        ("两万五", (25_000, 25_000)),
        ("80至120万元", (800_000, 1_200_000)),
        ("500余万元", (5_000_000, 5_999_999)),
        ("损失（万元）：620", (6_200_000, 6_200_000)),
        ("单位：万元 损失 8", (80_000, 80_000)),
        ("损失：620", (620, 6_200_000)),
    ],
)
def test_money_takes_its_unit_from_its_label(text, expected):
    assert parse_last_quantity(text, Role.LOSS_YUAN) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("一个半钟头", (90, 90)),
        ("半个多小时", (30, 59)),
        ("3个多小时", (180, 239)),
        ("一小时四十", (100, 100)),
        ("两小时一刻", (135, 135)),
        ("2h30m", (150, 150)),
        ("8.5h", (510, 510)),
        ("一昼夜", (1440, 1440)),
        ("0时35分", (35, 35)),
        ("中断（小时）：4", (240, 240)),
        ("中断：4", (4, 240)),
    ],
)
def test_durations(text, expected):
    assert parse_last_quantity(text, Role.INTERRUPTION_MINUTES) == expected


@pytest.mark.parametrize("text", ["3月5日", "K120+450", "14时20分"])
def test_a_date_or_a_code_is_never_a_count(text):
    assert parse_last_quantity(text, Role.DEATHS) is None
