import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamer.api import LiteratureSummariser, PipelineSettings
from streamer.inference.predictors import Predictions
from streamer.tasks.literature.task import GeneratorOutput
from streamer.tasks.literature.vocabulary import SummaryVocabulary, detokenize_entries
from streamer.tasks.registry import load_task
from streamer.tasks.spec import TaskRequest

TITLE = "基于聚类的CRH380B车钩松动检测"
ABSTRACT = f"照片见附件。本文提出{TITLE}，试验表明效果良好。"
VOCABULARY = SummaryVocabulary("风电机组的,:", ["风电", "风电机组"])


@pytest.fixture(scope="module")
def summarize_texts(summarisers):
    with LiteratureSummariser(PipelineSettings(models=summarisers, cache_entries=0)) as summarizer:
        yield summarizer.summarise


def test_an_unseen_name_is_copied_exactly(summarize_texts):
    assert summarize_texts([ABSTRACT])[0]["summary"] == TITLE


def test_a_summary_does_not_depend_on_its_batch(summarize_texts):
    unbatched, (_, batched, _) = (
        summarize_texts([ABSTRACT])[0],
        summarize_texts([ABSTRACT * 3, ABSTRACT, ABSTRACT[4:]]),
    )
    assert batched["summary"] == unbatched["summary"]
    assert batched["confidence"] == pytest.approx(unbatched["confidence"], abs=0.01)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (ABSTRACT * 40, "partly_read"),
        ("车钩松动", "too_short"),
        ("A new method for wind farms.", "not_chinese"),
    ],
    ids=lambda value: value[:12],
)
def test_unsuitable_input_goes_to_review(summarize_texts, text, reason):
    assert any(review_reason.startswith(reason) for review_reason in summarize_texts([text])[0]["review"])


@pytest.mark.parametrize(
    ("generated", "summary", "reasons"),
    [
        ("车 钩 ) 检 测", "车钩检测", []),
        ("车 钩 ( <name0> ) 检 测", "车钩（CRH380B）检测", []),
        ("车 钩 松 动 的 车 钩 松 动", "车钩松动的车钩松动", ["repeats_itself"]),
        ("车 钩 <unknown>", "车钩", ["incomplete_summary"]),
    ],
)
def test_a_malformed_summary_is_repaired_or_goes_to_review(summarisers, generated, summary, reasons):
    task = load_task("literature", PipelineSettings(models=summarisers))
    result = task.postprocess_predictions(
        task.preprocess_request(TaskRequest(ABSTRACT)),
        Predictions({task.predictor: [GeneratorOutput(generated, 1.0)]}),
    )
    assert (result.fields["summary"], [reason.code.code for reason in result.review_reasons]) == (
        summary,
        reasons,
    )


def test_a_full_paper_is_rejected_and_the_error_names_the_reports_task(summarize_texts):
    assert "`reports`" in summarize_texts([ABSTRACT * 600])[0]["detail"]


def test_numbers_names_and_rare_characters_become_placeholders():
    source = VOCABULARY.tokenize_source("２.５MW風電機組的 LSTM：2.5MW风电砼")
    assert source.entries == ["<figure0>", "风电机组", "的", "<name0>", ":", "<figure0>", "风电", "<name1>"]
    assert VOCABULARY.tokenize_summary("GRU的LSTM", source) == ["的", "<name0>"]
    assert (
        detokenize_entries(["<name0>", "<figure0>", "<figure9>", ":", "<name1>"], source) == "LSTM 2.5MW：砼"
    )


def test_a_number_with_thousands_separators_is_one_value():
    assert VOCABULARY.tokenize_source("12,500的3,4").placeholders.keys() == {"12,500", "3", "4"}


def test_values_beyond_the_placeholder_limit_are_omitted():
    source = VOCABULARY.tokenize_source("的".join(map(str, range(70))))
    assert detokenize_entries(source.entries[-13:], source) == "63" + "的" * 6


@settings(derandomize=True, max_examples=150)
@given(st.lists(st.sampled_from([*"风电机组的砼𠮷<>aZ19.% \n"]), max_size=30).map("".join))
def test_tokenization_round_trips(text):
    source = VOCABULARY.tokenize_source(text)
    assert detokenize_entries(source.entries, source).replace(" ", "") == "".join(text.split())
    assert len(VOCABULARY.encode(source.entries)) == len(source.entries) + 2
