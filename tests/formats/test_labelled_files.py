import pytest
from click.testing import CliRunner

from model_export.commands.dataset import read_commands
from model_export.hazards import cli as hazards_cli
from model_export.hazards.dataset import read_findings
from model_export.incidents.dataset import read_reports
from streamer.cli import main
from streamer.errors import SetupError
from streamer.formats.readers.reading import FileOptions
from streamer.tasks.hazards.labels import LabelledFinding
from streamer.tasks.incidents.rule_table import RuleTable


@pytest.fixture
def write_table(tmp_path):
    def write(*lines):
        (path := tmp_path / "labels.csv").write_text("\n".join(lines), encoding="gb18030")
        return path

    return write


def test_official_grade_names_are_normalized(write_table):
    path = write_table(
        "事故台账",
        "事故概况,事故等级,条款",
        "甲,一般B类事故,",
        "乙,较大,",
        "丙,,ｄ3",
        "丁,General A,",
        "戊,无,",
    )
    grades = [report.grade for report in read_reports(path, RuleTable(), [])]
    assert grades == ["general_b", "relatively_major", "general_d", "general_a", "none"]


def test_findings_with_chinese_columns(write_table):
    first, second = read_findings(
        write_table("问题描述,问题类别,责任部门,Split", "扣件松动,线路,工务,DEV", "食堂停水,null,,")
    )
    assert (first.label, first.route.department, first.split) == ("线路", "工务", "dev")
    assert (second.label, second.split) == (None, "train")
    with pytest.raises(SetupError, match=r"line 3: .*needs a `label`"):
        read_findings(write_table("问题描述,问题类别", "扣件松动,线路", "食堂停水,"))


def test_only_user_training_rows_are_repeated_when_merged_with_the_starter(monkeypatch):
    starter, train_row, test_row = (
        LabelledFinding("甲", "线路"),
        LabelledFinding("乙", "后勤"),
        LabelledFinding("丙", "后勤", "test"),
    )
    monkeypatch.setattr(hazards_cli, "generate_starter_findings", lambda: [starter] * 40)
    rows = hazards_cli._merge_with_starter([train_row, test_row])
    assert [rows.count(each) for each in (starter, train_row, test_row)] == [40, 10, 1]


def test_commands_with_one_action_per_row(write_table):
    path = write_table(
        "命令内容,kind,trains,dates,speed_kmh,start_time",
        "甲,suspend,0056、G1,2026/3/5,,",
        "甲,speed_limit,,,45,8:30:00",
        "乙,Add,G2,,,",
    )
    first, second = read_commands(path, FileOptions(), lambda command: command.actions)
    assert first == [
        {"kind": "suspend", "trains": ["0056", "G1"], "dates": ["2026-03-05"]},
        {"kind": "speed_limit", "speed_kmh": 45, "start_time": "08:30"},
    ]
    assert second == [{"kind": "add", "trains": ["G2"]}]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_run_output_is_a_valid_training_file(tmp_path, suffix):
    results = str(tmp_path / f"results.{suffix}")
    text = "2026年3月5日洛阳龙门开G3190/87次、3月6日合肥南开0056次停运。\n" * 2
    assert CliRunner().invoke(main, ["run", "commands", "-o", results], input=text).exit_code == 0
    assert CliRunner().invoke(main, ["train", "commands", results, "--check"]).stdout.startswith("All 2 rows")
    commands = read_commands(tmp_path / results, FileOptions(), lambda command: command)
    assert [action["trains"] for action in commands[1].actions] == [["G3190", "G3187"], ["0056"]]


def test_a_training_report_includes_its_other_cells_but_no_label(write_table):
    path = write_table("事故概况,死亡人数,事故等级,事故类别", "列车脱轨,12,重大,")
    assert [report.text for report in read_reports(path, RuleTable(), [])] == ["列车脱轨\n死亡人数：12"]
