"""Assigns labelled rows to the dev split, and selects the rows of a split."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import Field, replace
from pathlib import Path
from random import Random
from typing import Any, ClassVar, Protocol

from streamer.errors import SetupError


class _RowWithSplit(Protocol):
    @property
    def split(self) -> str: ...


class TextRow(_RowWithSplit, Protocol):
    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    @property
    def text(self) -> str: ...


def assign_dev_split[Row: TextRow](
    rows: Sequence[Row],
    *,
    get_dev_size: Callable[[int], int],
    get_stratum: Callable[[Row], Hashable] = lambda _: None,
    normalize_text: Callable[[str], str] = str,
) -> list[Row]:
    """Moves `get_dev_size(text_count)` training texts of each stratum to dev, unless a dev split exists.

    Rows whose texts are equal after `normalize_text` stay in the same split.
    """
    if any(row.split == "dev" for row in rows):
        return list(rows)
    strata = {normalize_text(row.text): get_stratum(row) for row in rows if row.split == "train"}
    texts_by_stratum = defaultdict(list)
    for text, stratum in strata.items():
        texts_by_stratum[stratum].append(text)
    random = Random(0)
    dev_texts = {
        text for texts in texts_by_stratum.values() for text in random.sample(texts, get_dev_size(len(texts)))
    }
    return [
        replace(row, split="dev") if row.split == "train" and normalize_text(row.text) in dev_texts else row
        for row in rows
    ]


def select_split[Row: _RowWithSplit](rows: Sequence[Row], split: str | None, file: Path) -> list[Row]:
    split = split or ("test" if any(row.split == "test" for row in rows) else "all")
    if selected := [row for row in rows if split in (row.split, "all")]:
        return selected
    raise SetupError(f"{file} has no rows in the split {split}.")
