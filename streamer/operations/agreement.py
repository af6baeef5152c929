"""Compares what a shadow worker published with what the live workers published for the same input."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from streamer.kafka.cluster import ClusterClient
from streamer.operations.differences import (
    ComparedValues,
    Difference,
    DifferenceCounts,
    extract_compared_values,
    find_difference,
)
from streamer.operations.message_content import read_content, read_input_text
from streamer.pipeline.messages import InputMessage
from streamer.pipeline.topics import Topics
from streamer.tasks.registry import TASKS

type InputPosition = tuple[int, int]  # partition, offset


@dataclass
class AgreementReport:
    differences: dict[InputPosition, Difference] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)


def build_agreement_report(
    cluster: ClusterClient, task: str, live: Topics, shadow: Topics
) -> AgreementReport:
    """The live side is the baseline. If a side has several records for one input, its latest counts."""
    spec = TASKS[task]
    shadow_results: dict[InputPosition, tuple[str | None, ComparedValues]] = {
        position: (record.get("model"), extract_compared_values(record, spec))
        for position, record in _scan_results(cluster, task, shadow)
    }
    matches: dict[InputPosition, tuple[str | None, Difference | None]] = {}
    live_only_positions = set()
    for position, record in _scan_results(cluster, task, live):
        if position not in shadow_results:
            live_only_positions.add(position)
            continue
        if difference := find_difference(extract_compared_values(record, spec), shadow_results[position][1]):
            source = {"topic": live.inputs[task], "partition": position[0], "offset": position[1]}
            difference |= {"id": record.get("id", ""), "source": source}
        matches[position] = record.get("model"), difference

    counts = DifferenceCounts()
    for _, difference in matches.values():
        counts.add_row(difference)
    differences = {
        position: difference for position, (_, difference) in sorted(matches.items()) if difference
    }
    summary = counts.build_summary() | {
        "live_only_count": len(live_only_positions),
        "shadow_only_count": len(shadow_results) - len(matches),
        "live_models": Counter(model for model, _ in matches.values() if model),
        "shadow_models": Counter(filter(None, (shadow_results[position][0] for position in matches))),
    }
    if spec.alerts:
        summary["grade_changes"] = Counter(
            f"{each['baseline']['grade'] or 'error'} -> {each['candidate']['grade'] or 'error'}"
            for each in differences.values()
            if "grade" in each["fields"]
        )
    _add_texts(cluster, task, live, differences)
    return AgreementReport(differences, summary)


def _scan_results(
    cluster: ClusterClient, task: str, topics: Topics
) -> Iterator[tuple[InputPosition, dict[str, Any]]]:
    """Dead letters, then records. A reviewer's record is not a model's result, so it is omitted."""
    for topic in (topics.dead_letter, topics.outputs[task]):
        for message in cluster.scan_topic(topic):
            source = content = read_content(message, topics, {})
            if topic == topics.dead_letter:
                content = {"status": "error", "cause": content.get("cause")}
            elif "reviewed" in content or not isinstance(content.get("model"), str):
                continue
            else:
                source = content.get("source", {})
            with suppress(KeyError, TypeError, ValueError):  # written by another program
                if source["topic"] == topics.inputs[task]:
                    yield (int(source["partition"]), int(source["offset"])), content


def _add_texts(
    cluster: ClusterClient, task: str, topics: Topics, differences: Mapping[InputPosition, Difference]
) -> None:
    """Records have no text, so it is read from the input messages that are still retained."""
    if not differences:
        return
    first_offsets = dict(sorted(differences, reverse=True))  # the lowest offset of a partition comes last
    encoding = cluster.settings.input_encodings[task]
    for message in cluster.scan_topic(topics.inputs[task], first_offsets):
        if difference := differences.get((message.partition() or 0, message.offset() or 0)):
            input_message = InputMessage(message.value() or b"", difference["source"], encoding=encoding)
            difference["text"] = read_input_text(input_message, task)
