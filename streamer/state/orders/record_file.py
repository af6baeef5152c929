"""Reads a file of command records into an index of resolved orders."""

from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from io import BufferedIOBase
from itertools import chain
from typing import Any

import orjson

from streamer.errors import InvalidInputError, SetupError
from streamer.formats.readers.context import report_skipped
from streamer.formats.readers.lines import split_lines
from streamer.formats.readers.text import transcode_to_utf8
from streamer.schema.envelope import Source
from streamer.state.orders.index import MemoryIndex
from streamer.state.orders.network import Network
from streamer.state.orders.records import build_orders, get_record_key, get_record_rank, validate_record
from streamer.state.orders.register import compute_update
from streamer.tasks.spec import SLICE_BYTES

type Record = Mapping[str, Any]


def read_record_file(stream: BufferedIOBase, file_name: str, network: Network) -> MemoryIndex:
    """Raises SetupError for any invalid row, because the register would be wrong without it."""
    return build_index(_read_records(stream, file_name), network)


def _read_records(stream: BufferedIOBase, file_name: str) -> Iterator[Record]:
    blocks = transcode_to_utf8(iter(partial(stream.read, SLICE_BYTES), b""), None)
    for line_number, line in enumerate(chain.from_iterable(split_lines(blocks)), 1):
        if not (line := line.removeprefix(BOM_UTF8).strip()):
            continue
        try:
            record = orjson.loads(line)
            if not isinstance(record, dict) or record.get("status") != "error":
                validate_record(record)
                yield record
        except (orjson.JSONDecodeError, InvalidInputError) as error:
            cause = error.detail if isinstance(error, InvalidInputError) else "not JSON"
            advice = "Use the JSON Lines that `railstream run commands` writes"
            raise SetupError(f"{file_name}, line {line_number} is {cause}. {advice}.") from None
        if record.get("status") != "ok" and not record.get("actions"):
            source: Source = {"file": file_name, "line": line_number}
            report_skipped(source, "a command that was not understood. Any order in it is missing")


def build_index(records: Iterable[Record], network: Network) -> MemoryIndex:
    """Raises InvalidInputError for an invalid record."""
    by_id: dict[str | int, list[Record]] = defaultdict(list)
    for record in records:
        by_id[record["id"]].append(record)
    copies: dict[int, list[Record]] = defaultdict(list)  # a command and its resends
    for versions in chain.from_iterable(map(_group_versions, by_id.values())):
        copies[get_record_key(versions[0])].append(versions[-1])
    orders = [
        order
        for key, group in copies.items()
        for order in build_orders(
            min(group, key=lambda each: (get_record_rank(each), repr(each.get("source")))), network, key
        )
    ]
    return MemoryIndex(compute_update(MemoryIndex(), orders).orders.values())


def _group_versions(records: list[Record]) -> list[list[Record]]:
    """Returns each model's record, followed by its revisions in order. `records` have one id.

    Ids repeat, so a revision belongs to the record that has its `source`, or else its time of issue.
    """
    groups: list[list[Record]] = []
    by_origin: dict[object, list[list[Record]]] = defaultdict(list)
    for record in sorted(records, key=lambda each: each.get("revision", 0)):
        origins = ("source", repr(record.get("source"))), ("issued_at", record.get("issued_at"))
        revision = record.get("revision", 0)
        earlier = (by_origin[origins[0]] or by_origin[origins[1]]) if revision else []
        if revised := [group for group in earlier if group[0].get("revision", 0) < revision]:
            for group in revised:
                group.append(record)
        else:
            groups.append([record])
            for origin in origins:
                by_origin[origin].append(groups[-1])
    return groups
