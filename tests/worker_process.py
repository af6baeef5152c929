"""Runs `railstream worker` or `railstream server` as a subprocess."""

import os
import subprocess
import sys
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import orjson
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.polling import wait_for_condition


class WorkerProcess:
    """A worker's process, JSON log and HTTP endpoints."""

    def __init__(self, program, log_path, settings, command="worker"):
        self.log_path = log_path
        variables = {f"RAILSTREAM_{name.upper()}": str(value) for name, value in settings.items()}
        with log_path.open("w") as output:
            self.process = subprocess.Popen(
                [sys.executable, *program, command], stdout=output, stderr=output, env=os.environ | variables
            )

    def read_log(self):
        lines = self.log_path.read_bytes().split(b"\n")[:-1]
        return [orjson.loads(line) for line in lines if b"rd_slice_narrow" not in line]  # see abort_handler

    def find_log_lines(self, substring):
        return [line for line in self.read_log() if substring in line["message"]]

    def request_endpoint(self, path):
        """The status and the body."""
        (line,) = wait_for_condition(lambda: self.find_log_lines("Serving /metrics"))
        try:
            response = build_opener(ProxyHandler({})).open(
                f"http://127.0.0.1:{line['port']}{path}", timeout=60
            )
        except HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode()

    def get_metric(self, name, **labels):
        """The sum of the samples with these labels, or None if there are none."""
        families = text_string_to_metric_families(self.request_endpoint("/metrics")[1])
        samples = [each for family in families for each in family.samples if each.name == name]
        values = [each.value for each in samples if labels.items() <= each.labels.items()]
        return sum(values) if values else None

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log_path.read_text()


@pytest.fixture
def spawn_worker(kafka, tmp_path):
    workers = []

    def spawn(program=("-m", "streamer"), command="worker", **settings):
        defaults = {"brokers": kafka.address, "topic_prefix": kafka.prefix, "group": kafka.prefix}
        defaults |= {"http_port": 0, "console_port": 0, "topic_partitions": 1}
        log_path = tmp_path / f"{command}-{len(workers)}.log"
        workers.append(WorkerProcess(program, log_path, defaults | settings, command))
        return workers[-1]

    yield spawn
    for worker in workers:
        worker.process.kill()
        worker.process.wait()
        print(worker.log_path.name, worker.log_path.read_text()[-8000:])  # shown if the test failed
