"""Sends numbered messages through worker processes, and verifies the outputs of each."""

import time
from collections import defaultdict
from pathlib import Path

import orjson
import pytest
from confluent_kafka import ConsumerGroupState

FULL_MESSAGE_COUNT, SHORT_MESSAGE_COUNT = 100_000, 2_000
TASKS = ("commands", "incidents")
PARTITION_COUNT = 6
KEY_COUNT = 101


def build_command_text(number):
    return f"2026年3月5日洛阳龙门开G{number % 9000 + 1}次停运。"


def build_incident_text(number):
    return f"货物列车脱轨，造成{number % 7 + 3}人死亡。"


def is_record_correct(record):
    if record["schema"].startswith("command"):
        return [action["trains"] for action in record["actions"]] == [[f"G{record['id'] % 9000 + 1}"]]
    return {fact["name"]: fact["value"] for fact in record["facts"]}["deaths"] == record["id"] % 7 + 3


class FaultScenario:
    """Nine messages in ten are commands. The tenth is an incident, which must get a record and an alert."""

    def __init__(self, kafka, spawn_worker, wait_until, directory, message_count):
        self.kafka, self.directory, self.message_count = kafka, directory, message_count
        self._spawn_process, self._wait_until = spawn_worker, wait_until
        self.settings, self.workers, self.statistics = {}, [], {}
        self.producer = kafka.create_producer()
        self.sent_count = 0
        self.expected_ids = defaultdict(set)  # by output topic
        self._custom_text_ids = set()
        self._end_offsets = {task: {} for task in TASKS}

    def create_inputs(self, config=None):
        for task in TASKS:
            self.kafka.create_topic(f"{task}.raw", PARTITION_COUNT, config)

    def set_kafka_properties(self, *properties):
        self.settings["kafka_config"] = self.directory / "kafka.properties"
        self.settings["kafka_config"].write_text("\n".join(properties))

    def spawn_worker(self, **settings):
        program = [Path(__file__).with_name("fault_injection_worker.py")]
        return self._spawn_process(program, **{"tasks": ",".join(TASKS)} | self.settings | settings)

    def wait_until_ready(self, worker):
        self._wait_until(lambda: worker.request_endpoint("/ready")[0] == 200 or time.sleep(0.2))

    def assert_blocked(self, worker, cause, text):
        """The readiness probe, the metric and the log all give the cause, and the worker stays alive."""
        self._wait_until(
            lambda: worker.get_metric("railstream_delivery_blocked", cause=cause) or time.sleep(0.2)
        )
        status, body = worker.request_endpoint("/ready")
        assert status == 503 and text in body, body
        assert any(text in line["message"] for line in worker.read_log() if line.get("cause") == cause)
        assert worker.request_endpoint("/live")[0] == 200

    def start_workers(self, count):
        self.workers += [self.spawn_worker() for _ in range(count)]
        self.wait_for_stable_groups()

    def wait_for_stable_groups(self):
        """Waits until the running workers, and no others, share the partitions."""

        def are_groups_stable():
            assert all(worker.process.poll() is None for worker in self.workers)
            groups = self.kafka.admin.describe_consumer_groups(
                [self.kafka.get_topic_name(task) for task in TASKS]
            )
            return all(
                not future.exception()
                and future.result().state == ConsumerGroupState.STABLE
                and len(future.result().members) == len(self.workers)
                for future in groups.values()
            )

        self._wait_until(lambda: are_groups_stable() or time.sleep(0.2))

    def inject_signal(self, point, signal_number):
        """Removes a worker from `workers`. It raises the signal at `point` of its next commands batch."""
        target_worker = self.workers.pop()
        (temporary_path := self.directory / "signal.tmp").write_text(str(int(signal_number)))
        temporary_path.rename(self.directory / f"{target_worker.process.pid}.{point}")
        return target_worker

    def produce_input(self, task, value, key, producer=None):
        def record_offset(error, message):
            assert error is None
            self._end_offsets[task][message.partition()] = message.offset() + 1

        (producer or self.producer).produce(
            self.kafka.get_topic_name(f"{task}.raw"), value, key, callback=record_offset
        )

    def send_message(
        self,
        task=None,
        key=lambda number: str(number % KEY_COUNT),
        is_rejected=False,
        producer=None,
        **fields,
    ):
        number, self.sent_count = self.sent_count, self.sent_count + 1
        task = task or TASKS[number % 10 == 0]
        text = build_command_text(number) if task == "commands" else build_incident_text(number)
        if "text" in fields:
            self._custom_text_ids.add(number)
        self.produce_input(task, orjson.dumps({"id": number, "text": text, **fields}), key(number), producer)
        topics = (
            ["commands.parsed"] if task == "commands" else ["incidents.graded", "alerts.relatively-major"]
        )
        for topic in ["dead-letter"] if is_rejected else topics:
            self.expected_ids[topic].add(number)

    def send_until_percent(self, percent, **options):
        """Sends messages until `percent` of `message_count` are sent."""
        while self.sent_count < self.message_count * percent // 100:
            self.send_message(**options)
        assert (options.get("producer") or self.producer).flush(120) == 0

    def is_input_committed(self):
        return all(
            self.kafka.get_committed_offset(task) >= sum(self._end_offsets[task].values()) for task in TASKS
        )

    def wait_until_committed(self):
        assert self.producer.flush(120) == 0

        def is_committed():
            assert all(worker.process.poll() is None for worker in self.workers), "a worker has exited"
            return self.is_input_committed() or time.sleep(0.3)

        self._wait_until(is_committed, timeout_s=120 + self.message_count / 100)

    def verify_outputs(self):
        """Sends the rest, stops the workers and checks the outputs. Returns the duplicate count."""
        self.send_until_percent(100)
        self.wait_until_committed()
        for worker in self.workers:
            worker.process.terminate()
        assert [worker.process.wait(60) for worker in self.workers] == [0] * len(self.workers)
        lost_count = duplicate_count = 0
        for topic in {"dead-letter", *self.expected_ids}:
            messages = self.kafka.read_messages(topic)
            records = [orjson.loads(message.value()) for message in messages]
            numbers = {record["id"] for record in records}
            assert numbers <= self.expected_ids[topic], f"{topic} holds messages that do not belong there"
            lost_count += len(self.expected_ids[topic] - numbers)
            duplicate_count += len(records) - len(numbers)
            if topic != "dead-letter":
                assert all(
                    is_record_correct(record)
                    for record in records
                    if record["id"] not in self._custom_text_ids
                )
                assert_latest_is_last(messages, records)
        self.statistics = {
            "sent": self.sent_count,
            "lost": lost_count,
            "duplicates": duplicate_count,
            **self.statistics,
        }
        assert lost_count == 0
        return duplicate_count


def assert_latest_is_last(messages, records):
    """Each key has its records in the order of their inputs. A repeated one counts where it last occurs."""
    by_key = defaultdict(list)
    for message, record in zip(reversed(messages), reversed(records), strict=True):
        by_key[message.key()].append(record["id"])
    for key, reversed_ids in by_key.items():
        numbers = list(dict.fromkeys(reversed_ids))
        assert numbers == sorted(numbers, reverse=True), f"the records of key {key} are out of order"


@pytest.fixture
def require_full_faults(request):
    if not request.config.getoption("--full-faults"):
        pytest.skip("runs in `make faults`")


@pytest.fixture
def scenario(request, kafka, spawn_worker, wait_until, tmp_path, monkeypatch):
    monkeypatch.setenv("FAULT_DIRECTORY", str(tmp_path))
    scenario = FaultScenario(
        kafka,
        spawn_worker,
        wait_until,
        tmp_path,
        FULL_MESSAGE_COUNT if request.config.getoption("--full-faults") else SHORT_MESSAGE_COUNT,
    )
    if scenario.message_count == SHORT_MESSAGE_COUNT:
        (tmp_path / "short-form").touch()
    else:
        scenario.settings["topic_partitions"] = PARTITION_COUNT
    yield scenario
    request.node.user_properties.append(("fault_statistics", scenario.statistics))
    # A restarted broker would have to recover them all.
    topic_names = [
        name for name in kafka.admin.list_topics(timeout=60).topics if name.startswith(kafka.prefix)
    ]
    for deletion in (
        kafka.admin.delete_topics(topic_names).values() if topic_names else ()
    ):  # a skipped case has none
        deletion.result()


@pytest.fixture
def run_doctor(run_cli_on_kafka):
    """Returns the lines of `doctor` that are not `ok`."""

    def run(*arguments):
        result = run_cli_on_kafka("doctor", "--tasks", "incidents", "--timeout-s", 2, *arguments)
        return [line for line in result.stdout.splitlines() if not line.startswith("ok")]

    return run


def pytest_terminal_summary(terminalreporter):
    reports = [
        each
        for each in terminalreporter.stats.get("", [])
        if dict(each.user_properties).get("fault_statistics")
    ]
    if reports:
        terminalreporter.section("fault statistics")
    for report in reports:
        counts = ", ".join(
            f"{name} {count:,}" for name, count in dict(report.user_properties)["fault_statistics"].items()
        )
        terminalreporter.line(f"{report.head_line.removeprefix('test_')}: {counts}")
