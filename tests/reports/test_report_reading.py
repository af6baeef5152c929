from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamer.tasks.reports.document import PASSAGE_CHARACTERS, split_document
from streamer.tasks.reports.graph import build_graph
from streamer.tasks.reports.selection import select_sentences
from streamer.tasks.reports.tagger import EntityMention, TaggerOutput, decode_viterbi, extract_mentions
from streamer.tasks.reports.task import join_sentences
from streamer.text.normalization import normalize_characters

LONG_LINE = "列车在通过曲线地段时发生剧烈晃动并且伴有异常声"


def extract_sentences(text):
    document = split_document(text)
    return [text[slice(*document.get_original_span(*span))] for span in document.sentences]


@pytest.mark.parametrize(
    "expected",
    [
        ["机长说：“复飞！”", "飞机随即爬升。"],
        ["速度为3.5米每秒．", "高度正常."],
        ["一、经过\n", "列车停车。"],
        ["一.经过\n", "列车停车。"],
        [f"{LONG_LINE}\n响，司机停车。"],
        [f"{LONG_LINE}\r\n响，司机停车。"],
        [f"{LONG_LINE}\n　　", "司机停车。"],
        [f"{LONG_LINE}：\n", "1.轮对擦伤；\n", "2.钢轨磨耗。"],
    ],
)
def test_sentences_end_at_punctuation_and_headings_but_not_at_line_wraps(expected):
    assert extract_sentences("".join(expected)) == [sentence.strip() for sentence in expected]


@settings(derandomize=True, max_examples=150)
@given(st.lists(st.sampled_from([*"。！，.；”\n\r 　a1𠮷", "轨道", LONG_LINE * 6]), max_size=20).map("".join))
def test_every_character_is_in_one_sentence_and_one_passage_within_the_limit(text):
    document = split_document(text)
    assert document.text == "".join(normalize_characters(text).split())
    for spans in (document.sentences, document.pack_passages()):
        assert "".join(document.text[start:end] for start, end in spans) == document.text
        assert all(0 < end - start <= PASSAGE_CHARACTERS for start, end in spans)
    assert "".join("".join(extract_sentences(text)).split()) == "".join(text.split())


def test_viterbi_finds_the_best_of_all_paths():
    random = np.random.default_rng(0)
    for _ in range(20):
        scores, transitions = random.normal(size=(5, 3)), random.normal(size=(3, 3))
        path_scores = {
            path: sum(
                scores[index, tag] + transitions[previous_tag, tag]
                for index, (previous_tag, tag) in enumerate(pairwise((0, *path)))
            )
            for path in product(range(3), repeat=5)
        }
        assert tuple(decode_viterbi(scores, transitions)) == max(path_scores, key=path_scores.get)


def test_adjacent_entities_are_not_merged():
    assert list(extract_mentions([1, 2, 1, 0, 3, 4, 4], "ab")) == [(0, 2, "a"), (2, 3, "a"), (4, 7, "b")]


def test_an_entity_is_one_node_and_a_rare_one_has_a_higher_edge_weight():
    mentions = [EntityMention(0, 2, "a"), EntityMention(3, 5, "a"), EntityMention(6, 8, "a")]
    vectors = np.array([[2], [5]], np.float32)
    graph = build_graph(
        split_document("车钩和轴承。车钩断了。"),
        TaggerOutput(mentions, {"车钩": vectors[0], "轴承": vectors[1]}, vectors),
    )
    assert graph["entities"][:2].tolist() == [[2], [5]]
    assert (graph["edge_sentences"].tolist(), graph["edge_entities"].tolist()) == ([0, 0, 1], [0, 1, 0])
    assert graph["edge_weights"][:, 0] == pytest.approx([np.log(2) / 2, np.log(3) / 2, np.log(2)])


def test_a_sentence_that_repeats_a_trigram_is_skipped():
    texts = ["天气晴好。", "司机发现钢轨断裂。", "随后司机发现钢轨变形。", "列车停车。", "……", "后文从略" * 9]
    assert select_sentences(texts, [0.1, 0.9, 0.8, 0.7, 0.95, 0], target_characters=14) == [1, 3]
    assert select_sentences(texts, [0.1, 0.9, 0.8, 0.7, 0.95, 0], target_characters=1) == [1]


def test_a_short_report_is_compressed_and_a_heading_is_only_a_fallback():
    texts = ["一、原因", "钢轨断裂。", "列车脱轨。", "无人受伤。"]
    assert select_sentences(texts, [0.9, 0.2, 0.3, 0.1], target_characters=200) == [2]
    assert select_sentences(texts[:1], [0.9], target_characters=200) == [0]


def test_a_summary_has_no_line_wraps_and_a_line_break_after_a_heading():
    assert join_sentences(["事故原因", "钢轨\r\n断裂。", "列车脱轨。"]) == "事故原因\n钢轨断裂。列车脱轨。"


def test_the_sentence_that_shares_most_wording_is_the_most_central():
    document = split_document("钢轨断裂。天气晴好。钢轨断裂致列车脱轨。列车脱轨。1。")
    tagged = TaggerOutput([], {}, np.zeros((5, 1), np.float32))
    centrality = build_graph(document, tagged)["traits"][:, -1]
    assert centrality[2] > centrality[0] > centrality[1] == centrality[4]
