"""Shadow mode, its agreement report, and the guard against a new group that repeats outputs."""

from dataclasses import replace

import orjson
import pytest
from confluent_kafka import Consumer, TopicPartition

from streamer.errors import SetupError
from streamer.kafka.group_guard import reject_new_groups
from streamer.pipeline.settings import Settings
from streamer.pipeline.topics import Topics
from streamer.tasks.registry import TASKS
from tests.kafka_client import wait_for_commits


def build_record(kafka, offset=0, **fields):
    source = {"topic": kafka.get_topic_name("incidents.raw"), "partition": 0, "offset": offset}
    return {"id": offset, "schema": "incident.v1", "status": "ok", "model": "m", "source": source, **fields}


def build_group_header(group):
    return [("railstream.group", f"{group}.incidents".encode())]


@pytest.fixture
def settings(kafka):
    for name in ("incidents.raw", "incidents.graded"):
        kafka.create_topic(name)
    return Settings(brokers=kafka.address, topic_prefix=kafka.prefix, group=kafka.prefix)


def commit_offset(kafka, group, offset):
    with Consumer({"bootstrap.servers": kafka.address, "group.id": f"{group}.incidents"}) as consumer:
        partitions = [TopicPartition(kafka.get_topic_name("incidents.raw"), 0, offset)]
        wait_for_commits(consumer, partitions)
        consumer.commit(offsets=partitions, asynchronous=False)


def test_shadow_topics_share_only_the_inputs_whatever_is_renamed():
    renames = "rail.incidents.raw=reports,rail.alerts.major=pager,rail.dead-letter=errors"
    live, shadow = Topics("rail", renames), Topics("rail", renames, "trial")
    names = [{*each.list_task_topics(TASKS), *each.list_server_topics()} for each in (live, shadow)]
    assert names[0] & names[1] == set(live.inputs.values())
    assert (shadow.inputs["incidents"], shadow.alerts["major"]) == (
        "reports",
        "rail.shadow.trial.alerts.major",
    )


@pytest.mark.parametrize("arguments", [["replay"], ["send", "incidents"], ["server"]])
def test_a_command_that_would_reach_the_live_workers_has_no_shadow_mode(run_command, arguments):
    assert "has no shadow mode" in run_command(*arguments, "--shadow", status=2)


def test_a_trial_is_refused_in_a_new_group_and_runs_in_shadow_mode(
    kafka, start_worker, create_word_task, run_cli_on_kafka
):
    def create_task(model_version):
        task = create_word_task(model_version=model_version)
        task.spec = replace(task.spec, schema="incident.v1")
        return task

    kafka.create_topic("incidents.raw")
    kafka.send_messages("incidents.raw", b"major", {"id": "b", "text": "general_a"}, b"reject", b"poison")
    live = start_worker(create_task("live"))
    kafka.read_messages("dead-letter", 2)
    live_names = ("incidents.graded", "alerts.major", "alerts.general-a", "alerts.ungraded", "dead-letter")
    live_counts = [len(kafka.read_messages(name, 1)) for name in live_names]
    assert live_counts == [2, 1, 1, 2, 2]

    error = start_worker(create_task("trial"), group=f"{kafka.prefix}-trial").future.exception(60)
    assert error.exit_status == 2
    assert all(
        each in str(error) for each in ("--shadow", "--allow-new-group", f"group {kafka.prefix}.incidents")
    )

    candidate = create_task("trial")
    preprocess_request = candidate.preprocess_request
    candidate.preprocess_request = lambda request: preprocess_request(
        replace(request, text=request.text.replace("general_a", "major").replace("poison", "cured"))
    )
    shadow = start_worker(candidate, shadow=True)
    kafka.read_messages("shadow.trial.incidents.graded", 3)
    shadow.stop()
    assert len(kafka.read_messages("shadow.trial.alerts.major")) == 2
    assert [len(kafka.read_messages(name)) for name in live_names] == live_counts

    kafka.send_messages("incidents.raw", b"later")
    kafka.read_messages("incidents.graded", 3)
    live.stop()
    kafka.send_messages("incidents.graded", build_record(kafka, grade="none", reviewed={"by": "a"}))
    *differences, summary = map(orjson.loads, run_cli_on_kafka("agreement", "incidents").stdout.splitlines())
    assert [(each["text"], each["fields"]) for each in differences] == [
        ("general_a", ["grade"]),
        ("poison", ["status", "cause", "grade"]),
    ]
    assert (summary["row_count"], summary["difference_count"], summary["live_only_count"]) == (4, 2, 1)
    assert summary["grade_changes"] == {"general_a -> major": 1, "error -> none": 1}
    assert (summary["live_models"], summary["shadow_models"]) == ({"live": 2}, {"trial": 3})
    assert run_cli_on_kafka("agreement", "incidents", "--shadow-name", "other").exit_code == 2

    start_worker(create_task("trial"), group=f"{kafka.prefix}-trial", allow_new_group=True)
    assert len(kafka.read_messages("alerts.major", 2)) == 2


def test_a_group_that_wrote_but_never_committed_is_not_refused(kafka, settings):
    kafka.send_messages("incidents.graded", build_record(kafka), headers=build_group_header(kafka.prefix))
    kafka.send_messages("incidents.graded", build_record(kafka), headers=build_group_header("other"))
    reject_new_groups(settings, ["incidents"])
    with pytest.raises(SetupError, match="last written by the group"):
        reject_new_groups(replace(settings, group="third"), ["incidents"])


def test_a_group_that_joined_but_neither_wrote_nor_committed_is_not_refused(kafka, settings, wait_until):
    kafka.send_messages("incidents.graded", build_record(kafka), headers=build_group_header("other"))
    with Consumer({"bootstrap.servers": kafka.address, "group.id": f"{kafka.prefix}.incidents"}) as consumer:
        consumer.subscribe([kafka.get_topic_name("incidents.raw")])
        wait_until(lambda: consumer.poll(0.05) or consumer.assignment())
    assert not kafka.has_commit("incidents")
    reject_new_groups(settings, ["incidents"])


def test_reviewed_records_and_foreign_messages_neither_cause_nor_hide_a_refusal(kafka, settings):
    later_values = [b"[]", b"\xff", {"source": 1}, *[build_record(kafka, reviewed={"by": "a"})] * 20]
    kafka.send_messages("incidents.graded", *later_values, headers=build_group_header("copied"))
    reject_new_groups(settings, ["incidents"])
    kafka.send_messages("incidents.graded", build_record(kafka), headers=build_group_header("other"))
    kafka.send_messages("incidents.graded", *later_values)
    with pytest.raises(SetupError, match=r"the group other\.incidents"):
        reject_new_groups(settings, ["incidents"])


def test_unnamed_records_are_attributed_by_the_offsets_of_other_groups(kafka, settings, caplog):
    kafka.send_messages("incidents.graded", build_record(kafka, 5))
    commit_offset(kafka, f"{kafka.prefix}.shadow.trial", 6)
    commit_offset(kafka, f"{kafka.prefix}-old", 5)
    reject_new_groups(settings, ["incidents"])
    assert "name no group" in caplog.text

    commit_offset(kafka, f"{kafka.prefix}-old", 6)
    with pytest.raises(SetupError, match=rf"the group {kafka.prefix}-old\.incidents has processed"):
        reject_new_groups(settings, ["incidents"])
    reject_new_groups(replace(settings, group=f"{kafka.prefix}-old"), ["incidents"])
