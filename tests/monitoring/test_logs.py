import json
import logging
import subprocess
import sys

from streamer.kafka import KAFKA_LOGGER
from streamer.monitoring.logs import MAX_LINES_PER_WINDOW, WINDOW_SECONDS, RateLimitFilter


def build_log_record(second, kind, level=logging.ERROR):
    fields = {"name": KAFKA_LOGGER, "msg": "%s [%s] %s", "args": (kind, "client", f"after {second} s")}
    return logging.makeLogRecord({**fields, "created": second, "levelno": level})


def test_repeated_lines_are_suppressed_and_counted_by_kind():
    filter_record = RateLimitFilter().filter
    assert (
        sum(filter_record(build_log_record(index / 100, "FAIL")) for index in range(1000))
        == MAX_LINES_PER_WINDOW
    )
    assert filter_record(build_log_record(11, "SESSTMOUT"))
    assert filter_record(build_log_record(12, "FAIL", logging.DEBUG))
    assert filter_record(next_window_record := build_log_record(WINDOW_SECONDS, "FAIL"))
    assert next_window_record.suppressed == 1000 - MAX_LINES_PER_WINDOW
    assert f"{1000 - MAX_LINES_PER_WINDOW} similar lines" in next_window_record.getMessage()


WARN_DURING_IMPORT_AND_RUN = """
import sys, warnings

class WarningFinder:
    def find_spec(self, name, *_):
        if name in ("streamer.pipeline.processor", "streamer.monitoring.metrics"):
            warnings.warn(f"importing {name}")

from streamer.cli import main
sys.meta_path.insert(0, WarningFinder())
main(["worker", "--tasks", "no-such-task"])
"""


def test_python_warnings_reach_the_json_log_from_the_first_import():
    result = subprocess.run([sys.executable, "-c", WARN_DURING_IMPORT_AND_RUN], capture_output=True)
    lines = [json.loads(line) for line in result.stderr.splitlines()]
    assert [line["logger"] for line in lines] == [
        "py.warnings",
        "py.warnings",
        "streamer.cli.service_process",
    ]
