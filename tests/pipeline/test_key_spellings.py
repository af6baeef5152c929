import io
import re
from pathlib import Path

import orjson
import pytest

from streamer.formats.readers.reading import FileOptions, read_batches
from streamer.pipeline.decoder import decode_value
from streamer.pipeline.key_names import TEXT_NAMES, get_spellings
from streamer.pipeline.messages import InputMessage
from streamer.pipeline.processor import Pipeline
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.registry import TASKS, load_task

TEXT = "3月5日北京南开G101次停运。"
JANUARY_2027 = 1_799_539_200_000


@pytest.fixture(scope="module")
def parse_row():
    """Parses a row as JSON on Kafka, and as a table that `send` published. The two must agree."""
    pipeline = Pipeline(load_task("commands", PipelineSettings()), PipelineSettings())

    def parse(row):
        table = io.BytesIO("\n".join(",".join(cells) for cells in (row, row.values())).encode())
        ((sent,),) = read_batches(table, "f.csv", "commands", FileOptions())
        messages = [
            InputMessage(value, {}, timestamp=JANUARY_2027) for value in (orjson.dumps(row), sent.value)
        ]
        first, second = (result.record for result in pipeline.process(messages))
        assert first == second
        return first

    return parse


@pytest.mark.parametrize("task", TASKS)
def test_the_docs_list_every_spelling_in_order_and_each_is_read(task):
    documentation = (Path(__file__).parents[2] / "docs" / "reference" / "messages.md").read_text(
        encoding="utf-8"
    )
    section = documentation.partition("### Spellings of the keys")[2].partition("###")[0]
    documented = {"meta": []}
    for key, tasks, names in re.findall(r"^\| `(\w+)` \| (.+) \| (.+) \|$", section, re.MULTILINE):
        if tasks == "all" or f"`{task}`" in tasks:
            documented.setdefault(key, []).extend(names.split(", "))
    expected = {key: list(names) for key, names in get_spellings(task).items()}
    assert documented == expected | {"text": TEXT_NAMES + expected["text"]}
    for key, names in documented.items():
        for name in names:
            assert decode_value(orjson.dumps({name: "2026-03-05"}), "utf-8", task)[key] == "2026-03-05", name


@pytest.mark.parametrize(
    "name", ["issuedAt", "IssuedAt", "issue_time", "issued-at", "受令日期", "报告时间（必填）"]
)
def test_a_spelling_of_issued_at_gives_the_year(parse_row, name):
    record = parse_row({name: "2025-03-01", "命令内容": TEXT})
    assert (record["status"], record["actions"][0]["dates"]) == ("ok", ["2025-03-05"])


@pytest.mark.parametrize(
    ("dates", "expected_reasons"),
    [
        ({"发令日期": "2025-03-01", "受令日期": "2026-03-01"}, ["ambiguous_issue_date"]),
        ({"issued_at": "2025-03-01", "issuedAt": "2026-03-01"}, ["ambiguous_issue_date"]),
        ({"发令日期": "2025-03-01", "受令日期": "2025-03-02"}, []),
        ({"发令日期": "2025-03-01", "日期": "2026-03-01", "归档": "2027-01-01"}, []),
        ({"发令日期": "", "受令日期": "2025-03-01"}, []),
        ({"登记": "2025-03-01"}, ["ambiguous_issue_date"]),
        ({"登记": "2025年3月1日 星期六"}, ["ambiguous_issue_date"]),
        ({"登记": "01/03/2025"}, ["ambiguous_issue_date"]),
        ({"createTime": "1740787200000"}, ["ambiguous_issue_date"]),
        ({"登记": "2027-01-09"}, []),
        ({"流水": "1740787200000"}, []),
        ({"发令日期": "01/03/2025"}, ["bad_issued_at", "incomplete_date"]),
        ({"发令日期": "6月1日"}, ["bad_issued_at", "incomplete_date"]),
    ],
)
def test_an_uncertain_day_of_issue_causes_review_if_it_changes_a_date(parse_row, dates, expected_reasons):
    record = parse_row({**dates, "text": TEXT})
    assert [reason.partition(":")[0] for reason in record["review"]] == expected_reasons
    assert record["status"] == ("review" if expected_reasons else "ok")


def test_a_date_and_a_time_of_day_under_two_names_are_joined(parse_row):
    record = parse_row({"序号": "7", "发令时间": "8:30", "发令日期": "2025-03-01", "text": TEXT})
    assert (record["id"], record["reported_at"]) == ("7", "2025-03-01T08:30:00.000+08:00")


def test_a_sender_cannot_set_the_keys_that_decoding_adds():
    assert decode_value(b'{"text": "x", "railstream.warnings": 1}', "utf-8", "commands") == {"text": "x"}
