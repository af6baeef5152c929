import doctest
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import pytest

from streamer import api
from streamer.api import CommandParser, HazardClassifier, IncidentGrader, PipelineSettings, SetupError


@pytest.fixture(scope="module")
def parser():
    with CommandParser() as parser:
        yield parser


def test_records_keep_input_order_and_a_row_date_overrides_the_default(parser):
    text = "1月2日北京南开G101次停运。"
    row = {"id": "a", "text": text, "issued_at": "2030年1月1日", "meta": {"desk": 3}}
    first, blank, missing, last = parser.parse(iter([text, "", None, row]), issued_at=date(2026, 12, 30))
    assert (first["id"], first["actions"][0]["dates"]) == ("1", ["2027-01-02"])
    assert blank["cause"] == missing["cause"] == "missing_text"
    assert (last["id"], last["meta"], last["actions"][0]["dates"]) == ("a", {"desk": 3}, ["2030-01-02"])


def test_a_row_date_overrides_the_default_under_any_alias(parser):
    rows = [
        {"text": "1月2日北京南开G101次停运。", **row}
        for row in ({"发令时间": "2030-01-01"}, {"issued_at": ""})
    ]
    records = parser.parse(rows, issued_at="2026-01-01")
    assert [(each["status"], each["actions"][0]["dates"]) for each in records] == [
        ("ok", ["2030-01-02"]),
        ("ok", ["2026-01-02"]),
    ]


@pytest.mark.parametrize("texts", ["G101次停运", [b"G101"]])
def test_an_argument_that_is_not_a_list_of_texts_raises_type_error(parser, texts):
    with pytest.raises(TypeError):
        parser.parse(texts)


def test_threads_can_share_a_grader():
    grader = IncidentGrader(PipelineSettings(cache_entries=2))
    with ThreadPoolExecutor(4) as executor:
        graded = executor.map(
            grader.grade, [[f"货物列车脱轨，造成{deaths}人死亡。"] for deaths in (1, 3, 10, 30)]
        )
    assert [each["grade"] for (each,) in graded] == [
        "general_b",
        "relatively_major",
        "major",
        "especially_major",
    ]


def test_an_invalid_setting_raises_setup_error(tmp_path):
    with pytest.raises(SetupError, match="does not exist"):
        HazardClassifier(PipelineSettings(models=tmp_path / "absent"))


def test_the_documented_examples_pass_as_doctests():
    documentation = (Path(__file__).parents[2] / "docs" / "reference" / "python-api.md").read_text(
        encoding="utf-8"
    )
    examples = "\n".join([api.__doc__, *re.findall(r"```pycon\n(.*?)```", documentation, re.DOTALL)])
    test = doctest.DocTestParser().get_doctest(examples, {"CommandParser": CommandParser}, "manual", None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert (failed, attempted > 5) == (0, True)
