"""Checks a draft command by computing the update that issuing it would cause. Nothing is stored."""

import re
from collections.abc import Iterator
from typing import Literal

from streamer.schema.envelope import Span
from streamer.state.orders.codes import DoubtCode, FindingCode
from streamer.state.orders.conflicts import FoundConflict, find_conflicts, format_command
from streamer.state.orders.index import OrderIndex
from streamer.state.orders.network import Network
from streamer.state.orders.network_checks import check_location
from streamer.state.orders.order import Order, Segment, describe_segment
from streamer.state.orders.records import build_orders, get_record_key, hash_values
from streamer.state.orders.register import Update, compute_update
from streamer.state.orders.schema import ActiveAction, DraftCheck, DraftFinding
from streamer.state.orders.times import FOREVER, format_time
from streamer.tasks.commands.records.plausibility.findings import get_value_span
from streamer.tasks.commands.schema import CommandRecord

_LOCATION_KEYS = ("from", "to"), ("km_from_m", "km_to_m"), ("trains",), ("tracks",)
_SPAN_KEYS = {
    FindingCode.CONFLICTING_SPEEDS: (("speed_kmh",),),
    FindingCode.TRAIN_RUNS_AND_IS_SUSPENDED: (("trains",),),
}
_WARNING_CODES = (
    *(FindingCode.UNKNOWN_STATION, FindingCode.UNKNOWN_LINE, FindingCode.DRAFT_NEEDS_REVIEW),
    FindingCode.UNCERTAIN_CANCELLATION,
)
_REASON_SPAN = re.compile(r"at \[(\d+), (\d+)[)\]]")


def check_draft(record: CommandRecord, index: OrderIndex, network: Network, time: int) -> DraftCheck:
    """`time` is when the draft would be issued, unless `record` gives that to the minute."""
    issued_at, now = record.get("issued_at") or "", format_time(time) or ""
    dated = {**record, "issued_at": now if now.startswith(issued_at) else issued_at, "reported_at": None}
    # A draft under review is checked as it was read. Its review reasons are findings of their own.
    orders = build_orders({**dated, "status": "ok", "reviewed": True}, network, hash_values("draft"))
    for order in orders:
        order.issue = order.issue._replace(reported=FOREVER)  # after the commands of the same minute
    # A command that was already issued does not contradict itself.
    issued_key = get_record_key(record)
    update = compute_update(
        index, orders, list(index.load_orders(issued_key + each.action_index for each in orders))
    )
    drafts = {order.id: order for order in orders}
    findings = [
        *(_describe_conflict(each, drafts) for each in find_conflicts(index, update, orders).values()),
        *(finding for order in orders for finding in _check_network(order, network)),
    ]
    ends: list[ActiveAction] = []
    for target, segment, draft in _list_changed_orders(update, drafts):
        if finding := _check_change(target, segment, draft, update.orders[target.id]):
            findings.append(finding)
        if not finding or finding["code"] != FindingCode.UNCERTAIN_CANCELLATION.code:
            ends.append(describe_segment(target, segment))
    findings.sort(key=lambda finding: (finding["action_index"], finding["code"], finding["detail"]))
    findings += map(_describe_review_reason, record["review"])
    return {"schema": "check.v1", "id": record["id"], "record": record, "findings": findings, "ends": ends}


def _build_finding(
    code: FindingCode, detail: str, order: Order, *key_groups: tuple[str, ...]
) -> DraftFinding:
    """The span covers the first group of fields that the action has."""
    span: Span | None = None
    for keys in (*key_groups, *_LOCATION_KEYS, ("revokes",), *((key,) for key in order.action["spans"])):
        if spans := [each for key in keys if (each := get_value_span(order.action, key))]:
            span = [min(each[0] for each in spans), max(each[1] for each in spans)]
            break
    severity: Literal["error", "warning"] = "warning" if code in _WARNING_CODES else "error"
    return {
        "code": code.code,
        "severity": severity,
        "detail": detail,
        "span": span,
        "action_index": order.action_index,
    }


def _describe_conflict(conflict: FoundConflict, drafts: dict[int, Order]) -> DraftFinding:
    code, draft = conflict.code, next(side.order for side in conflict.sides if side.order.id in drafts)
    others = [side for side in conflict.sides if side.order.id not in drafts]
    if not others:
        return _build_finding(code, code.english, draft, ("revokes",))
    other = others[0]
    detail = f"{code.english}: `{other.order.kind}` of {format_command(other.order)}"
    finding = _build_finding(code, detail, draft, *_SPAN_KEYS.get(code, ()))
    finding["order"] = describe_segment(*other)
    if "excepted" in other.order.fields:
        finding["severity"] = "warning"  # the words may exempt this train
    return finding


def _check_network(order: Order, network: Network) -> Iterator[DraftFinding]:
    for code, detail, keys, fact in check_location(order.action, network):
        yield {**_build_finding(code, detail, order, keys), "fact": fact}


def _list_changed_orders(update: Update, drafts: dict[int, Order]) -> Iterator[tuple[Order, Segment, Order]]:
    """Each order that the draft changes, as it was, with its next segment and the order that changes it."""
    for target in sorted(update.previous.values(), key=lambda order: order.sort_key):
        changed = update.orders.get(target.id)
        if not changed or not target.is_listed or changed.segments == target.segments:
            continue
        for draft in [drafts[each] for each in changed.modifier_ids if each in drafts][:1]:
            remaining = [
                each for each in target.segments if each.end > draft.issue.earliest
            ] or target.segments[-1:]
            yield from ((target, segment, draft) for segment in remaining[:1])


def _check_change(target: Order, segment: Segment, draft: Order, changed: Order) -> DraftFinding | None:
    codes = [
        doubt["code"]
        for each in changed.segments
        for doubt in each.doubts
        if doubt.get("command") == draft.command
    ]
    # An ending whose moment is unknown still takes effect, at the latest possible one.
    ignored = (
        DoubtCode.ENDING_TIME_UNKNOWN if changed.last_end < target.last_end else DoubtCode.POSSIBLY_EXTENDED
    )
    lasting_codes = [code for code in codes if code != ignored.code]
    if target.kind == "prohibit" and draft.kind == target.of:
        code, explanation = FindingCode.PROHIBITED_ORDER, "issuing the draft lifts it"
    elif lasting_codes:
        code, explanation = FindingCode.UNCERTAIN_CANCELLATION, DoubtCode[lasting_codes[0].upper()].english
    else:
        return None
    detail = f"{code.english}: `{target.kind}` of {format_command(target)} ({explanation})"
    return {**_build_finding(code, detail, draft, ("revokes",)), "order": describe_segment(target, segment)}


def _describe_review_reason(reason: str) -> DraftFinding:
    match = _REASON_SPAN.search(reason)
    return {
        "code": FindingCode.DRAFT_NEEDS_REVIEW.code,
        "severity": "warning",
        "detail": reason,
        "span": [int(match[1]), int(match[2])] if match else None,
        "action_index": None,
        "reason": reason,
    }
