import os
import pty
import resource
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import orjson
import pytest
from click.testing import CliRunner

from streamer.cli import main

RUN_COMMAND = [sys.executable, "-m", "streamer", "run", "incidents"]


@pytest.mark.parametrize(("header", "encoding"), [("", "utf-8"), ("编号,事故概况\n", "gb18030")])
def test_a_slow_pipe_gets_each_record_before_its_next_line(header, encoding):
    with subprocess.Popen(RUN_COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        for prefix, deaths, grade in ((header, 4, "relatively_major"), ("", 12, "major")):
            process.stdin.write(f"{prefix}甲,货物列车脱轨，造成{deaths}人死亡。\n\n".encode(encoding))
            assert orjson.loads(process.stdout.readline())["grade"] == grade
    assert process.returncode == 0


def test_progress_is_written_to_the_terminal_and_not_to_stdout():
    master_fd, slave_fd = pty.openpty()
    result = subprocess.run(
        RUN_COMMAND,
        input=b"a\nb\n",
        stdout=subprocess.PIPE,
        stderr=slave_fd,
        env=os.environ | {"TERM": "xterm"},
    )
    os.close(slave_fd)
    terminal_output = b""
    with suppress(OSError), os.fdopen(master_fd, "rb", 0) as terminal:
        while block := terminal.read(65536):
            terminal_output += block
    assert b"2 rows" in terminal_output
    assert [orjson.loads(line)["source"]["line"] for line in result.stdout.splitlines()] == [1, 2]


@pytest.mark.parametrize(
    ("source", "output", "expected_message"),
    [
        ("kept.csv", "kept.csv", "is the input"),
        ("old.doc", "kept.csv", "save it as .docx"),
        ("kept.csv", "out.xls", "--output-format"),
        ("kept.csv", "no/out.csv", "Cannot write"),
    ],
)
def test_a_usage_error_overwrites_no_file(
    tmp_path, monkeypatch, create_word_task, source, output, expected_message
):
    monkeypatch.setattr("streamer.cli.run.load_task", lambda name, options: create_word_task(name))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kept.csv").write_text("text\na\n")
    (tmp_path / "old.doc").write_bytes(bytes(8))
    result = CliRunner().invoke(main, ["run", "incidents", source, "-o", output])
    assert (result.exit_code, expected_message in result.stderr) == (2, True)
    assert (tmp_path / "kept.csv").read_text() == "text\na\n"


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "xlsx"])
def test_a_failed_write_keeps_the_earlier_file(tmp_path, suffix):
    (output := tmp_path / f"results.{suffix}").write_text("earlier")
    result = subprocess.run(
        [*RUN_COMMAND, "--input-format", "lines", "-o", output],
        input="货物列车脱轨。\n" * 200,
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        # Writes then fail as on a full disk, with EFBIG in place of ENOSPC.
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert (result.returncode, result.stderr) == (
        2,
        f"Error: Cannot write {output} (File too large). Free some space.\n",
    )
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_full_device_is_reported_in_one_line():
    command = [*RUN_COMMAND, "--output-format", "xlsx"]
    with Path("/dev/full").open("wb") as device:
        result = subprocess.run(command, input="a", stdout=device, stderr=subprocess.PIPE, text=True)
    expected = "Error: Cannot write standard output (No space left on device). Free some space.\n"
    assert (result.returncode, result.stderr) == (2, expected)


def test_the_output_keeps_its_permissions_and_its_symbolic_link(tmp_path, monkeypatch, create_word_task):
    monkeypatch.setattr("streamer.cli.run.load_task", lambda name, options: create_word_task(name))
    (target := tmp_path / "target.jsonl").touch(0o600)
    (link := tmp_path / "link.jsonl").symlink_to(target)
    CliRunner().invoke(main, ["run", "incidents", "-o", str(link)], input="a\n")
    assert orjson.loads(target.read_bytes())["source"]["line"] == 1
    assert (link.is_symlink(), target.stat().st_mode & 0o777) == (True, 0o600)
