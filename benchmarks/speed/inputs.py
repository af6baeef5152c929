"""The benchmark inputs: real commands if the evaluation data exists, and generated ones otherwise."""

from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from random import Random
from typing import Any

import orjson

from model_export.commands.corpus.generator import CommandGenerator
from streamer.tasks.commands.preprocessing.layout import parse_layout
from streamer.tasks.registry import TASKS

Row = dict[str, Any]  # a message: `text` and `issued_at`


@dataclass(frozen=True)
class BenchmarkInputs:
    is_real: bool
    items: list[Row]  # each distinct item of the command documents; most are roster lines
    prose: list[Row]
    document: str  # the longest command document
    rows_by_task: dict[str, list[Row]]  # distinct texts


def read_inputs(data: Path) -> BenchmarkInputs:
    if not (data / "command-documents.jsonl").exists():
        return _generate_inputs()
    documents, labelled = (read_rows(data / f"{name}.jsonl") for name in ("command-documents", "commands"))
    items = {text: row.get("issued_at") for row in documents for text in _split_item_texts(row["text"])}
    item_rows = [{"text": text, "issued_at": issued_at} for text, issued_at in items.items()]
    prose = [{"text": row["text"], "issued_at": row["issued_at"]} for row in labelled]
    return BenchmarkInputs(
        True,
        item_rows,
        prose,
        max((row["text"] for row in documents), key=len),
        {"commands": prose + item_rows, **_read_task_rows(data)},
    )


def repeat_rows(rows: list[Row], count: int) -> list[Row]:
    return list(islice(cycle(rows), count))


def read_rows(path: Path) -> list[Row]:
    return list(map(orjson.loads, path.read_bytes().splitlines()))


def _read_task_rows(data: Path) -> dict[str, list[Row]]:
    def read_test_rows(name: str) -> list[Row]:
        return [row for row in read_rows(data / f"{name}.jsonl") if row["split"] == "test"]

    texts = {
        "incidents": [
            row["text"] for path in sorted(data.glob("incidents-*.jsonl")) for row in read_rows(path)
        ],
        "hazards": [row["text"] for row in read_rows(data / "hazards-workplace.jsonl")],
        "reports": ["".join(row["sentences"]) for row in read_test_rows("reports-chinaxiv")[:20]],
        "literature": [row["abstract"] for row in read_test_rows("literature-csl")[:100]],
    }
    return {task: [{"text": text} for text in dict.fromkeys(each)] for task, each in texts.items()}


def _split_item_texts(text: str) -> list[str]:
    layout = parse_layout(text)
    return [layout.join_source_text([item]) for item in layout.items]


def _generate_inputs() -> BenchmarkInputs:
    generator, random = CommandGenerator(), Random(20_270_104)
    texts = list(dict.fromkeys(generator.generate_item(random, noise=False).text for _ in range(2000)))
    rows = [{"text": text, "issued_at": "2026-03-01"} for text in texts]
    lines = (f"{number}|{''.join(text.split())}\n" for number, text in enumerate(texts[:300], 1))
    document = "调度命令 2026年3月1日 第1号\n" + "".join(lines)
    rows_by_task = {
        task: [{"text": f"{spec.warm_up_request.text}附件{number}。"} for number in range(100)]
        for task, spec in TASKS.items()
    }
    return BenchmarkInputs(False, rows, rows[:180], document, rows_by_task | {"commands": rows})
