"""`railstream sample`, and its selection of rows."""

from random import Random

import orjson
import pytest
from click.testing import CliRunner

from model_export.cli import train
from model_export.commands.dataset import read_commands
from model_export.hazards.dataset import read_findings
from model_export.sampling.cli import sample
from model_export.sampling.selection import Candidate, select_candidates
from model_export.sampling.uncertainty import compute_uncertainty
from streamer.errors import SetupError
from streamer.formats.readers.reading import FileOptions

TEXTS = {
    "commands": ["2026年3月5日合肥南开0056次停运，3月6日加开G102次。", "2026年3月7日G103次停运。"],
    "incidents": ["调车作业时机车挤坏12号道岔。", "货物列车脱轨，造成2人死亡。"],
    "hazards": ["接触网35号支柱吊弦断股", "周六一起去爬山吧"],
}


def write_rows(path, rows):
    path.write_bytes(
        b"\n".join(orjson.dumps(row if isinstance(row, dict) else {"text": row}) for row in rows)
    )
    return path


def invoke_command(command, *arguments):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def sample_rows(*arguments):
    return list(map(orjson.loads, invoke_command(sample, *arguments).stdout.splitlines()))


def test_uncertain_texts_come_first_but_near_copies_come_last():
    candidates = [
        Candidate("闸瓦磨耗到限", 0.1),
        Candidate("3号支柱吊弦断股", 0.9),
        Candidate("17号支柱吊弦断股", 0.8),
        Candidate("站台地砖翘起", 0.5),
    ]
    assert select_candidates(candidates, 9) == [1, 3, 0, 2]


def test_a_text_or_a_class_that_is_already_labelled_comes_later():
    candidates = [Candidate("吊弦断股未处理", 0.9, "甲"), Candidate("闸瓦磨耗到限", 0.6, "乙")]
    assert select_candidates(candidates, 1) == [0]
    assert select_candidates(candidates, 1, [Candidate("吊弦断股没处理", 0, "丙")]) == [1]
    assert select_candidates(candidates, 1, [Candidate("站台地砖翘起", 0, "甲")]) == [1]


@pytest.mark.parametrize("seed", range(20))
def test_the_selection_has_distinct_indices_and_extends_a_shorter_one(seed):
    random = Random(seed)
    candidates = [
        Candidate(
            "".join(random.choices("轨网1 。\ud800", k=random.randrange(5))),
            random.random(),
            random.choice("甲乙"),
        )
        for _ in range(random.randrange(12))
    ]
    selected = select_candidates(candidates, 20)
    assert sorted(selected) == list(range(len(candidates)))
    assert select_candidates(candidates, 3) == selected[:3]


def test_uncertainty_follows_the_margin_novelty_and_review():
    assert compute_uncertainty({"alternatives": [{"probability": 0.4}]}, 0.5, True) == pytest.approx(0.9)
    assert compute_uncertainty({"novel": True}, 0.99, True) == 1
    assert compute_uncertainty({}, 0.99, True) > compute_uncertainty({}, 0.9, False)


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "xlsx"])
@pytest.mark.parametrize("task", TEXTS)
def test_train_accepts_the_output_with_every_row_labelled(tmp_path, task, suffix):
    pool, output = write_rows(tmp_path / "pool.jsonl", TEXTS[task]), tmp_path / f"sample.{suffix}"
    invoke_command(sample, task, pool, "--count", 5, "--output", output)
    assert invoke_command(train, task, output, "--check").stdout.startswith("All 2 rows")
    if task == "hazards":
        expected = dict(zip(TEXTS[task], ["接触网设备", None], strict=True))
        assert {row.text: row.label for row in read_findings(output)} == expected
    if task == "commands":
        actions = read_commands(output, FileOptions(), lambda command: command.actions)
        assert sorted([action["trains"] for action in each] for each in actions) == [
            [["0056"], ["G102"]],
            [["G103"]],
        ]


def test_labelled_repeated_held_out_and_invalid_rows_are_not_selected(tmp_path):
    rows = [
        {"id": "clear", "text": "接触网35号支柱吊弦断股"},
        {"id": "unclear", "text": "一名职工未戴安全帽"},
        "一名职工未戴安全帽",
        {"text": "闸瓦折断", "问题类别": "车辆"},
        "闸瓦折断",
        "扣件松动",
        {"text": "篷布破损", "split": "test"},
        {"text": " "},
    ]
    labelled = write_rows(tmp_path / "labelled.jsonl", [{"text": "扣件松动", "label": "线路"}])
    arguments = ["hazards", write_rows(tmp_path / "pool.jsonl", rows), "--labelled", labelled, "--count", 9]
    result = invoke_command(sample, *arguments)
    assert [orjson.loads(line)["id"] for line in result.stdout.splitlines()] == ["unclear", "clear"]
    assert "1 rows could not be processed" in result.stderr
    with pytest.raises(SetupError, match="is given as --labelled"):
        invoke_command(sample, *arguments, "--output", labelled)
    with pytest.raises(SetupError, match="no valid unlabelled row"):
        invoke_command(sample, "hazards", labelled, "--count", 1)


def test_a_whole_command_gives_the_item_that_needs_review(tmp_path):
    text = "调度命令\n2026年3月1日 第1201号\n1、3月5日G101次停运。\n2、3月6日G102次停运，魑魅魍魉除外不算。"
    (row,) = sample_rows("commands", write_rows(tmp_path / "pool.jsonl", [text]), "--count", 5)
    assert ("G101" in row["text"], "G102" in row["text"], row["issued_at"]) == (False, True, "2026-03-01")
    result = invoke_command(train, "commands", write_rows(tmp_path / "sample.jsonl", [row]), "--check")
    assert result.stdout.startswith("All 1 rows")


def test_a_text_that_exceeds_an_excel_cell_is_refused(tmp_path):
    pool, output = write_rows(tmp_path / "pool.jsonl", ["😀" * 16_001 + "吊弦断股"]), tmp_path / "sample.xlsx"
    with pytest.raises(SetupError, match="line 1 has 16,005 characters"):
        invoke_command(sample, "hazards", pool, "--count", 1, "--output", output)
    assert not output.exists()


@pytest.mark.parametrize("task", ["reports", "literature"])
def test_a_summariser_fills_in_its_summaries(tmp_path, summarisers, summary_files, task):
    rows = map(orjson.loads, summary_files[task].read_bytes().splitlines()[:3])
    pool = write_rows(tmp_path / "pool.jsonl", [row.get("text") or row["abstract"] for row in rows])
    output = tmp_path / "sample.csv"
    invoke_command(sample, task, pool, "--count", 2, "--models", summarisers, "--output", output)
    assert invoke_command(train, task, output, "--check").stdout.startswith("All 2 rows")
