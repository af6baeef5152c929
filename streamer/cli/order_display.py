"""Shows active orders and the findings of a draft on a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from streamer.formats.readers.rows import format_source
from streamer.pipeline.decoder import decode_message
from streamer.pipeline.messages import InputMessage
from streamer.state.orders.codes import DoubtCode
from streamer.state.orders.network_checks import format_post
from streamer.state.orders.schema import ActiveAction, DraftCheck
from streamer.state.orders.times import format_time


def print_actions(actions: Sequence[ActiveAction], time: int) -> None:
    table = Table(box=None, title=f"{len(actions)} in force at {_format_moment(format_time(time))}")
    for name in ("kind", "scope", "from", "until", "command", "unconfirmed"):
        table.add_column(name, overflow="fold")
    for action in actions:
        cells = (
            _format_kind(action),
            _format_scope(action),
            *map(_format_moment, (action["valid_from"], action["valid_until"])),
            str(action["command"]["number"] or action["command"]["id"]),
            "; ".join(DoubtCode[doubt["code"].upper()].english for doubt in action["doubts"]),
        )
        table.add_row(*map(Text, cells), style="yellow" if action["unconfirmed"] else None)
    Console().print(table)


def print_check(message: InputMessage, record: Mapping[str, Any], check: DraftCheck | None) -> None:
    console = Console(soft_wrap=True)
    location = format_source(record["source"]) or str(record["id"])
    if check is None:
        console.print(Text(f"{location}: {record['cause']}: {record['detail']}", "red"))
        return
    console.print(Text(f"{location}: {len(check['findings']) or 'no'} finding(s)", "bold"))
    text = decode_message(message, "commands")["text"]
    for finding in check["findings"]:
        excerpt = f" [{text[slice(*finding['span'])]}]" if finding["span"] else ""
        order = f" ({_format_scope(finding['order'])})" if "order" in finding else ""
        style = "red" if finding["severity"] == "error" else "yellow"
        console.print(
            Text.assemble((f"  {finding['severity']}", style), f"{excerpt} {finding['detail']}{order}")
        )
    for action in check["ends"]:
        console.print(Text(f"  ends or changes {_format_kind(action)} {_format_scope(action)}"))


def _format_moment(time: str | None) -> str:
    return time[:16].replace("T", " ") if time else ""


def _format_kind(action: ActiveAction) -> str:
    return f"{action['kind']} {action['of']}" if "of" in action else action["kind"]


def _format_scope(action: Mapping[str, Any]) -> str:
    posts = [format_post(action[key]) for key in ("km_from_m", "km_to_m") if key in action]
    parts = (
        "/".join(action.get("trains", ())),
        action.get("line"),
        "-".join(action[key] for key in ("from", "to") if key in action),
        action.get("direction"),
        "-".join(posts),
        *(
            f"{key} {','.join(action[key])}"
            for key in ("tracks", "switches", "excepted_trains")
            if key in action
        ),
        *(
            f"{key} {action[key]}"
            for key in ("train_class", "nth_train", "excepted", "condition")
            if key in action
        ),
        f"{action['speed_kmh']} km/h" if "speed_kmh" in action else None,
    )
    return " ".join(filter(None, parts))
