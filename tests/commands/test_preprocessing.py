import re
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model_export.commands.corpus.generator import CommandGenerator
from streamer.errors import InvalidInputError
from streamer.tasks.commands.preprocessing.delexicalization import delexicalize
from streamer.tasks.commands.preprocessing.document import MAX_PARTS, parse_document
from streamer.text.normalization import normalize_characters

deterministic_settings = settings(derandomize=True, max_examples=300, deadline=None)
FRAGMENTS = [
    *"G0月日次/-+K、,。():|站开经至第号９٣\n\t",
    *"12 2026年 3 CRH380B 合肥南 停运 命令 次日".split(),
]
FIRST_ITEM, SECOND_ITEM = "3月5日合肥南开G7401次停运。", "3月6日黄山北开G7402次停运。"


def find_token_texts(lexer, text, *types):
    return [token.text for token in lexer.tokenize(normalize_characters(text).upper()) if token.type in types]


def list_items(lexer, text):
    return [(item.number, item.passage.text) for item in parse_document(text, lexer).items]


@pytest.mark.parametrize(
    ("text", "trains"),
    [
        ("K31线路所至六安(4G)经D2线按C3模式", []),
        ("铁运[2019]88号及3306号电报，定员1193，编组06311+06312#，DF4B-2201", []),
        ("运行至K1210处", []),
        ("大同开2011/4/1次", ["2011/4/1"]),
        ("轨道车56011（3:10）", ["56011"]),
        ("0G11-G11-G12(停运)-G13/4：", ["0G11-G11", "G12", "G13/4"]),
    ],
)
def test_only_train_numbers_become_train_tokens(lexer, text, trains):
    assert find_token_texts(lexer, text, "train") == trains


def test_a_date_token_excludes_the_sub_item_number(lexer):
    assert find_token_texts(lexer, "如下：1、3月5日加开。2.2026年3月6、8日停运", "date") == [
        "3月5日",
        "2026年3月6、8日",
    ]


def test_comma_separated_directions_are_separate_tokens(lexer):
    assert find_token_texts(lexer, "封锁上行线，下行线限速每小时45公里", "direction", "speed") == [
        "上行",
        "下行",
        "每小时45公里",
    ]


def test_texts_that_differ_only_in_values_have_the_same_model_input(lexer):
    first, second = (
        delexicalize(lexer.tokenize(text)).model_input
        for text in (FIRST_ITEM, "2026年4月1日至9日杭州东站开D5/8次停运。")
    )
    assert first == second


@deterministic_settings
@given(st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=60).map("".join))
def test_tokens_cover_any_text_and_map_back_to_it(lexer, text):
    normalized_text = normalize_characters(text)
    for item in parse_document(text, lexer).items:
        tokens = lexer.tokenize(item.passage.text)
        assert "".join(token.text for token in tokens).replace(" ", "") == item.passage.text.replace(" ", "")
        for token in tokens:
            start, end = item.passage.get_source_span(token.start, token.end)
            assert (normalized_text[start].upper(), normalized_text[end - 1].upper()) == (
                token.text[0],
                token.text[-1],
            )


@deterministic_settings
@given(st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=40).map("".join))
def test_any_text_yields_actions_or_review_reasons(parse_command, text):
    result = parse_command(text)
    assert result.fields["actions"] or result.review_reasons


def test_a_line_break_at_any_offset_yields_the_same_passage(lexer):
    text = "根据局1207、315号电报，2026年12月21、23日CRH380BL-3501开0G1582/79次、K27，"
    text += "限速120km/h，K105+300处，总重890.5吨。"
    for wrap_index in range(1, len(text)):
        assert list_items(lexer, f"{text[:wrap_index]}\r\n{text[wrap_index:]}") == list_items(lexer, text), (
            text[:wrap_index]
        )


@pytest.mark.parametrize("next_line", ["CRH2A-4001:D6", "2、列车编组", "2026年3月5日", "0G18"])
def test_a_train_token_does_not_extend_into_the_next_line(lexer, next_line):
    [(_, text)] = list_items(lexer, f"1、交路G65\n{next_line}")
    assert find_token_texts(lexer, text, "train")[0] == "G65"


@pytest.mark.parametrize(
    "text",
    [
        f"客 调 命 令|\n2026年03月04日||第|60211|号|发令人：|王明|\n"
        f"受令|合肥南站|时间|09:10|\n||\n1|{FIRST_ITEM}|\n"
        f"|命令来源|77/1|命令外发||\n2|{SECOND_ITEM}|\n||\n签发:     会签:|\n",
        f"客调命令\n\t2026年3月4日\n\t第\n\t60211\n\t号\n\t发令人：\n\t王明\n\t分项\n\t\n\t1\n\t{FIRST_ITEM}\n\t2\n\t{SECOND_ITEM}\n\t",
        f"客调命令 第60211号\n日期：2026-03-04 发令人：王明\n"
        f"受令处所：合肥南站、G7401次司机\n1、{FIRST_ITEM}\n2、{SECOND_ITEM}",
        f"客调命令\n2026年3月4日 9时10分 第60211号\n调度员：王明\n一、{FIRST_ITEM}\n二、{SECOND_ITEM}",
    ],
)
def test_a_document_is_parsed_into_header_and_items(lexer, text):
    header = {"title": "客调命令", "number": "60211", "issuer": "王明", "date": "2026-03-04"}
    assert parse_document(text, lexer).header.items() >= header.items()
    assert list_items(lexer, text) == [(1, FIRST_ITEM), (2, SECOND_ITEM)]


@pytest.mark.parametrize("indent", ["", "  "])
def test_an_item_includes_its_sub_items(lexer, indent):
    text = (
        f"调度命令 第9号\n1、加开如下：\n{indent}1、3月5日开0071次。\n{indent}2、编组8辆。\n2、{SECOND_ITEM}"
    )
    assert list_items(lexer, text) == [(1, "加开如下:3月5日开0071次。2、编组8辆。"), (2, SECOND_ITEM)]


def test_a_cited_command_is_not_a_header(lexer):
    assert parse_document("2026年3月4日第60211号命令取消。", lexer).header is None


def test_an_empty_recipient_field_does_not_consume_the_order(lexer):
    assert list_items(lexer, "调度命令 第9号\n受令处所：\nG7401次停运") == [(None, "G7401次停运")]


def test_the_parts_of_a_long_item_cover_all_its_tokens(lexer):
    generator, random = CommandGenerator(), Random(0)
    texts = [generator.generate_item(random).text for _ in range(120)]
    single_items = [text for text in texts if not re.search("[：:\\n①]|[\\d一][、.）]", text)]
    [item] = parse_document("。".join(single_items), lexer).items
    assert item.review_reasons and all(part.is_within_limits for part in item.parts)
    assert [token for part in item.parts for token in part.tokens] == lexer.tokenize(item.passage.text)


def test_too_many_items_are_rejected(lexer):
    with pytest.raises(InvalidInputError, match="too_many_items"):
        parse_document("1|停运\n" * (MAX_PARTS + 1), lexer)
