"""Real workers load new files under traffic, on real Kafka and a shared Redis."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count, groupby
from threading import Event

import orjson
from click.testing import CliRunner

from model_export.export.manifest import write_manifest
from model_export.version_commands import publish, rollback
from streamer.api import HazardClassifier, PipelineSettings
from streamer.tasks.incidents.rule_table import DEFAULT_RULES

FINDINGS = ["检查发现钢轨扣件松动。", "接触网吊弦断裂。", "货车闸瓦磨耗过限。", "信号机灯泡断丝。"]


def write_scrambled_model(models, write_model_variant):
    """The starter with its vocabulary reversed: the same inputs and labels, but other predictions."""
    write_model_variant(models)
    path = models / "hazards"
    manifest = orjson.loads((path / "manifest.json").read_bytes())
    characters = (path / "characters.txt").read_text("utf-8")
    (path / "characters.txt").write_text(characters[::-1], "utf-8")
    write_manifest(path, "hazards", list(manifest["files"]), manifest["config"])


def classify_findings(models):
    with HazardClassifier(PipelineSettings(models=models)) as classifier:
        records = classifier.classify(FINDINGS)
    return records[0]["model"], [(record["label"], record["confidence"]) for record in records]


def test_two_replicas_switch_under_traffic_with_no_loss_rebalance_or_foreign_prediction(
    kafka, redis_server, spawn_worker, wait_until, write_model_variant, tmp_path
):
    (models := tmp_path / "models").mkdir()
    write_scrambled_model(tmp_path / "new", write_model_variant)
    expected = dict(map(classify_findings, (None, tmp_path / "new")))
    old_version, new_version = expected
    assert all(old != new for old, new in zip(*expected.values(), strict=True))

    kafka.create_topic("hazards.raw", partitions=2)
    settings = {"tasks": "hazards", "models": models, "redis_url": redis_server.url, "console": False}
    # With no in-process cache, every prediction that is not computed comes from Redis.
    settings |= {"cache_entries": 0, "redis_timeout_ms": 10_000, "reload_interval_ms": 50}
    workers = [spawn_worker(**settings) for _ in range(2)]

    def list_assignments():
        return [[line["message"] for line in each.find_log_lines("Reading ")] for each in workers]

    wait_until(lambda: {lines[-1][-3:] for lines in list_assignments() if lines} == {"[0]", "[1]"})
    assignments, stopping = list_assignments(), Event()

    def send_findings():
        index = 0
        while not stopping.wait(0.01):
            kafka.send_messages(
                "hazards.raw", {"id": index, "text": FINDINGS[index // 2 % 4]}, partition=index % 2
            )
            index += 1
        return index

    def wait_for_traffic(metric, **labels):
        """Until both replicas have the metric, and have then processed every finding."""
        for worker in workers:
            wait_until(lambda worker=worker: worker.get_metric(f"railstream_{metric}", **labels))
        for worker in workers:
            target = worker.get_metric("railstream_messages_total") + 2 * len(FINDINGS)
            wait_until(
                lambda worker=worker, target=target: worker.get_metric("railstream_messages_total") >= target
            )

    with ThreadPoolExecutor(1) as executor:
        traffic = executor.submit(send_findings)
        try:
            wait_for_traffic("model_info", version=old_version)
            CliRunner().invoke(publish, ["hazards", "--models", str(models), "--from", str(tmp_path / "new")])
            wait_for_traffic("model_info", version=new_version)
            # Its checksums are valid, so only loading the graph reveals the damage.
            manifest = orjson.loads((models / "hazards/manifest.json").read_bytes())
            (models / "hazards/student.int8.onnx").write_bytes(b"not a graph")
            write_manifest(models / "hazards", "hazards", list(manifest["files"]), manifest["config"])
            wait_for_traffic("reload_failed")
            assert all(each.get_metric("railstream_model_info", version=new_version) for each in workers)
            CliRunner().invoke(rollback, ["hazards", "--models", str(models)])
            wait_for_traffic("model_info", version=old_version)
        finally:
            stopping.set()
    messages = kafka.read_messages("hazards.classified", traffic.result())

    records = [orjson.loads(message.value()) for message in messages]
    assert sorted(record["id"] for record in records) == list(range(traffic.result()))
    for record in records:
        assert (record["label"], record["confidence"]) == expected[record["model"]][record["id"] // 2 % 4]
    for partition in (0, 1):
        versions = [record["model"] for record in records if record["source"]["partition"] == partition]
        assert [version for version, _ in groupby(versions)] == [old_version, new_version, old_version]
    assert list_assignments() == assignments
    for worker in workers:
        assert worker.get_metric("railstream_cache_lookups_total", result="redis") > 0
        assert worker.get_metric("railstream_reloads_total", result="loaded") == 2
        assert (
            worker.get_metric("railstream_reload_failed"),
            worker.get_metric("railstream_model_info"),
        ) == (0, 1)
        worker.stop()


def test_an_edited_rule_table_and_problem_library_apply_and_a_broken_one_does_not(
    kafka, spawn_worker, wait_until, write_model_variant, tmp_path
):
    (rules := tmp_path / "rules.toml").write_bytes(DEFAULT_RULES.read_bytes())
    write_model_variant(models := tmp_path / "models")
    library = models / "hazards/problem_library.toml"
    worker = spawn_worker(
        tasks="incidents,hazards", models=models, rules=rules, reload_interval_ms=50, console=False
    )
    wait_until(lambda: worker.request_endpoint("/ready")[0] == 200)
    sent_counts = count(1)

    def process_texts():
        kafka.send_messages("incidents.raw", {"text": "调车作业时机车挤坏12号道岔。"})
        kafka.send_messages("hazards.raw", {"text": FINDINGS[0]})
        sent_count = next(sent_counts)
        incident, hazard = (
            kafka.read_records(name, sent_count)[-1] for name in ("incidents.graded", "hazards.classified")
        )
        return incident["item"], hazard["department"]

    assert process_texts() == ("D3", "工务")
    rules.write_text(rules.read_text("utf-8").replace('"D3"', '"D93"'), "utf-8")
    library.write_text(library.read_text("utf-8").replace('"工务"', '"线路科"'), "utf-8")
    wait_until(lambda: worker.get_metric("railstream_reloads_total", result="loaded") == 2)
    assert process_texts() == ("D93", "线路科")

    valid_rules = rules.read_bytes()
    rules.write_text("[[rules")
    library.unlink()
    wait_until(lambda: worker.get_metric("railstream_reload_failed") == 2)
    assert process_texts() == ("D93", "线路科") and worker.request_endpoint("/ready")[0] == 200
    assert worker.find_log_lines(str(rules))[0]["task"] == "incidents"

    rules.write_bytes(valid_rules)
    wait_until(lambda: worker.get_metric("railstream_reload_failed", task="incidents") == 0)
    assert worker.get_metric("railstream_reloads_total", result="loaded") == 2
