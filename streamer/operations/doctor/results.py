"""The result of one check."""

from typing import Literal, NamedTuple


class CheckResult(NamedTuple):
    level: Literal["ok", "warn", "FAIL"]  # warn: the worker will run, but degraded
    subject: str
    text: str  # ends with the fix unless `level` is "ok"
