"""Nothing in deploy/ runs in these tests, so they compare each name and number in it with the code."""

import json
import re
from contextlib import closing
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from threading import Event
from urllib.request import ProxyHandler, build_opener

import pytest
import yaml

from streamer.cli import main
from streamer.cli.worker import LEAVE_GROUP_SECONDS
from streamer.monitoring.endpoints import serve_endpoints
from streamer.monitoring.health import HealthState
from streamer.monitoring.metrics import WorkerMetrics
from streamer.pipeline.topics import Topics
from streamer.server.metrics import ServerMetrics
from streamer.state.database import open_database
from streamer.state.settings import ServerSettings

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
FILES = [path for path in DEPLOY.rglob("*") if path.is_file() and not path.name.startswith(".")]
TEXT = "\n".join(path.read_text() for path in [*FILES, ROOT / "docs" / "guides" / "deployment.md"])
DEFAULTS = ServerSettings()
INPUTS = Topics().inputs


def load_yaml(name):
    return yaml.safe_load((DEPLOY / name).read_text())


def find_matches(pattern, text=TEXT):
    matches = set(re.findall(pattern, text))
    assert matches, f"nothing matches {pattern}"
    return matches


COMPOSE = load_yaml("compose.yaml")
POD = load_yaml("kubernetes/base/deployment.yaml")["spec"]["template"]["spec"]
RULE_FILES = load_yaml("prometheus/prometheus.yml")["rule_files"]
RULES = [rule for name in RULE_FILES for rule in load_yaml(f"prometheus/{name}")["groups"][0]["rules"]]
PANELS = json.loads((DEPLOY / "grafana/dashboard.json").read_text())["panels"]


def test_every_variable_is_a_setting_and_every_command_exists():
    assert find_matches(r"RAILSTREAM_(\w+)") <= {setting.name.upper() for setting in fields(ServerSettings)}
    assert all(main.get_command(None, name) for name in find_matches(r"(?:`|-- |worker )railstream (\w+)"))


def test_every_probe_and_scrape_reaches_the_worker():
    assert find_matches(r"(?:EXPOSE |[pP]ort: \"?)(\d+)") == {
        str(DEFAULTS.http_port),
        str(DEFAULTS.server_port),
    }
    assert f":{DEFAULTS.http_port}/ready" in COMPOSE["services"]["worker"]["healthcheck"]["test"][-1]
    health = HealthState(Event(), 60)
    health.pending_steps.clear()
    with serve_endpoints("127.0.0.1", 0, WorkerMetrics([]).registry, health) as port:
        for path in find_matches(r"(?:[{ /]|metrics_)path: (/\w+)[,\n]"):
            assert build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}{path}").status == 200


def test_every_query_uses_metrics_and_labels_that_exist():
    metrics = WorkerMetrics(list(INPUTS))
    metrics.set_model("commands", "a-version", {})
    with closing(open_database("sqlite://")) as database:
        server_metrics = ServerMetrics(database, list(INPUTS), lambda: {"is_stale": False, "lag": 0})
        families = [*metrics.registry.collect(), *server_metrics.registry.collect()]
    samples = [sample for family in families for sample in family.samples]
    assert find_matches(r"\brailstream_\w+") - {"railstream_dead_letters"} <= {
        sample.name for sample in samples
    }
    queries = [rule["expr"] for rule in RULES] + [
        each["expr"] for panel in PANELS for each in panel["targets"]
    ]
    for query in queries:
        labels = {pair for sample in samples if sample.name in query for pair in sample.labels.items()}
        for selector in re.findall(r"\brailstream_\w+\{(.*?)\}", query):
            assert set(re.findall(r'(\w+)!?="(.*?)"', selector)) <= labels, query
        for group in re.findall(r"\bby \((.*?)\)", query):
            assert set(group.split(", ")) <= dict(labels).keys(), query


def test_every_alert_has_a_unit_test_and_a_line_in_the_docs():
    alerts = {rule["alert"] for rule in RULES if "alert" in rule}
    assert alerts == find_matches(r'alertname="(\w+)"')
    assert alerts == find_matches(
        r"`(Railstream\w+)`", (ROOT / "docs" / "guides" / "deployment.md").read_text()
    )


def test_keda_watches_each_tasks_group_and_topic():
    triggers = [
        each["metadata"] for each in load_yaml("kubernetes/keda/scaled-object.yaml")["spec"]["triggers"]
    ]
    groups_and_topics = {(each["consumerGroup"], each["topic"]) for each in triggers}
    assert groups_and_topics == {
        (f"{DEFAULTS.group}.{task}", INPUTS[task]) for task in DEFAULTS.get_task_names()
    }


def test_a_worker_is_not_killed_while_it_drains():
    (configured,) = find_matches(r"RAILSTREAM_DRAIN_TIMEOUT_S=(\d+)")
    assert POD["terminationGracePeriodSeconds"] > int(configured) + LEAVE_GROUP_SECONDS
    grace_s = int(COMPOSE["services"]["worker"]["stop_grace_period"].removesuffix("s"))
    assert grace_s > DEFAULTS.drain_timeout_s + LEAVE_GROUP_SECONDS


def test_compose_opens_only_loopback_ships_no_password_and_mounts_files_that_exist():
    services = COMPOSE["services"].values()
    assert all(port.startswith("127.0.0.1:") for each in services for port in each.get("ports", ()))
    text = (DEPLOY / "compose.yaml").read_text()
    assert find_matches(r"(?:PASSWORD: |requirepass |redis://:)(\S+)", text) == {
        "${REDIS_PASSWORD:?set",
        "${GRAFANA_PASSWORD:?set",
        "${POSTGRES_PASSWORD:?set",
    }
    assert all((DEPLOY / path).exists() for path in find_matches(r"\./([\w/.]+):", text))


def test_images_are_pinned_and_railstream_is_this_release():
    assert all(":" in image and "latest" not in image for image in find_matches(r"(?:image: |FROM )(\S+)"))
    assert find_matches(r"railstream:(\d[\d.]+\d)") == {version("railstream")}


@pytest.mark.parametrize("name", ["Dockerfile", "Dockerfile.gpu"])
def test_an_image_runs_as_a_user_that_kubernetes_can_verify_as_non_root(name):
    (user,) = find_matches(r"\nUSER (\d+):", (DEPLOY / name).read_text())
    assert int(user) == POD["securityContext"]["fsGroup"] != 0


def test_the_pod_monitor_scrapes_the_workers_under_the_job_that_the_rules_expect():
    monitor = load_yaml("kubernetes/monitoring/pod-monitor.yaml")["spec"]
    labels = load_yaml("kubernetes/base/deployment.yaml")["spec"]["template"]["metadata"]["labels"]
    assert monitor["selector"]["matchLabels"].items() <= labels.items()
    assert {labels[monitor["jobLabel"]]} == find_matches(r'job="(\w+)"')
    assert monitor["podMetricsEndpoints"][0]["port"] == POD["containers"][0]["ports"][0]["name"]
