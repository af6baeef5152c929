"""The console's English and Chinese texts. Each is a pair, English first."""

import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from streamer.schema.review_reasons import ReviewCode
from streamer.state.errors import ErrorCode
from streamer.state.orders.codes import DoubtCode, FindingCode


def read_table(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


@cache
def load_translations() -> dict[str, Any]:
    """`labels` has a pair for each name. `problems` has a `text` and a next `step` for each code."""
    members: Iterable[Any] = (*ReviewCode, *ErrorCode, *FindingCode, *DoubtCode)
    texts = {each.code: [each.english[0].upper() + each.english[1:], each.chinese] for each in members}
    texts |= read_table("errors")
    steps = {code: step["text"] for step in read_table("next_steps")["step"] for code in step["codes"]}
    return {
        "labels": read_table("interface") | read_table("terms"),
        "problems": {
            code: {"text": text, "step": steps.get(code, steps["unknown_code"])}
            for code, text in texts.items()
        },
    }
