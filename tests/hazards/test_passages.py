from hypothesis import given, settings
from hypothesis import strategies as st

from streamer.tasks.hazards.passages import PASSAGE_CHARACTERS, pack_passages, split_sentences

FRAGMENTS = st.sampled_from(["钢轨", "断", "。", ";", "\n", " ", ",", "k12", "轨" * 149, "道" * 400])


@settings(derandomize=True)
@given(st.lists(FRAGMENTS, max_size=30).map("".join))
def test_passages_keep_every_word_in_order_and_within_the_limit(text):
    packed = pack_passages(split_sentences(text))
    remove_delimiters = str.maketrans("", "", "。;\n ")
    assert "".join(packed).translate(remove_delimiters) == text.translate(remove_delimiters)
    assert all(0 < len(passage) <= PASSAGE_CHARACTERS for passage in packed)


def test_width_case_and_script_are_normalized():
    assert split_sentences("  ＬＫＪ參數錯誤；\r\n已糾正") == ["lkj参数错误;", "已纠正"]
