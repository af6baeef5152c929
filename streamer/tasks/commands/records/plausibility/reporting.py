"""Runs the plausibility checks, and reports each finding on the actions that it concerns."""

from streamer.schema.review_reasons import ReviewReason
from streamer.tasks.commands.preprocessing.document import DocumentItem
from streamer.tasks.commands.records.plausibility.action_checks import check_action_values
from streamer.tasks.commands.records.plausibility.conflicts import check_conflicts
from streamer.tasks.commands.records.plausibility.findings import Finding
from streamer.tasks.commands.records.plausibility.text_checks import check_text
from streamer.tasks.commands.records.review_log import MAX_ACTION_REASONS, ReviewLog
from streamer.tasks.commands.schema import Action


def report_implausible_item(item: DocumentItem, actions: list[Action], review_log: ReviewLog) -> None:
    findings = [*check_text(item.passage, actions), *check_action_values(actions, item.passage.text)]
    for finding in findings:
        _report_finding(finding, item.number, review_log)


def report_conflicts(actions: list[Action], review_log: ReviewLog) -> None:
    """`actions` are those of the whole command."""
    for finding in check_conflicts(actions) if len(actions) > 1 else ():
        _report_finding(finding, finding.actions[0].get("item"), review_log)


def _report_finding(finding: Finding, item_number: int | None, review_log: ReviewLog) -> None:
    code, detail, span, actions = finding
    if span:
        detail += f", at [{span[0]}, {span[1]})"
        for action in actions:
            spans = action["spans"].setdefault("review", [])
            if span not in spans and len(spans) < MAX_ACTION_REASONS:
                spans.append(span)
    review_log.add_reasons([ReviewReason(code, detail)], actions, item_number)
