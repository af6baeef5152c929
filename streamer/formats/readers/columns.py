"""Maps column names and JSON keys to the fields of a row."""

import re
from collections.abc import Iterable, Mapping, Sequence

from streamer.errors import SetupError
from streamer.pipeline.key_names import TEXT_NAMES, normalize_name

# The aliases of each field, in order of preference.
FieldAliases = Mapping[str, Sequence[str]]
# Text columns whose names are composed freely, such as 事故简要经过 or 故障概况及原因.
_SUBJECT = "(?:.{0,6}(?:事故|事件|故障|命令|调令|问题|隐患)的?)"
_QUALIFIER = "(?:简要|主要|详细|基本|具体|发生|情况)"
_COMPOSED_TEXT_NAME = re.compile(
    f"(?:{_SUBJECT}{_QUALIFIER}{{0,2}}|{_QUALIFIER}{{1,2}})"
    "(?:经过|过程|概况|概述|概要|简况|简述|简介|详情|情况|描述|内容|正文|摘要)(?:[及与和、].{1,10})?"
    "|.{0,8}(?:存在|发现|主要)的?(?:问题|隐患)"
)


class ColumnMapper:
    def __init__(self, names: FieldAliases, text_column: str | None = None) -> None:
        self.text_column = text_column
        self._aliases = {
            field: [normalize_name(name) for name in (field, *aliases)] for field, aliases in names.items()
        }
        self._text_alias_groups = [["text"], self._aliases.pop("text", []), TEXT_NAMES]

    @property
    def text_index(self) -> int | None:
        """The 0-based index if `text_column` is a column number, as for a table without a header."""
        column = self.text_column or ""
        return int(column) - 1 if re.fullmatch("[1-9][0-9]{0,3}", column) else None

    def find_text_columns(self, header: Sequence[str]) -> list[int]:
        if self.text_column and self.text_column in header:
            return [index for index, name in enumerate(header) if name == self.text_column]
        names = [normalize_name(name) for name in header]
        alias_groups = [[normalize_name(self.text_column)]] if self.text_column else self._text_alias_groups
        for aliases in alias_groups:
            if matches := [index for index, name in enumerate(names) if name and name in aliases]:
                return matches
        return [
            index
            for index, name in enumerate(names)
            if not self.text_column and _COMPOSED_TEXT_NAME.fullmatch(name)
        ]

    def is_text_name(self, name: str) -> bool:
        return bool(self.find_text_columns([name]))

    def is_known(self, name: str) -> bool:
        return self.is_text_name(name) or bool(self.find_optional_fields([name]))

    def find_optional_fields(self, header: Sequence[str]) -> dict[str, int]:
        names = [normalize_name(name) for name in header]
        matches = {
            field: [name for name in aliases if name in names] for field, aliases in self._aliases.items()
        }
        return {field: names.index(present[0]) for field, present in matches.items() if present}

    def has_name(self, field: str, name: str) -> bool:
        return normalize_name(name) in self._aliases.get(field, ())

    def find_columns(self, field: str, header: Sequence[str]) -> list[int]:
        """The index of every column that has one of the names of `field`."""
        return [index for index, name in enumerate(header) if self.has_name(field, name)]

    def map_fields(self, header: Sequence[str], *, allow_several: bool = False) -> dict[str, int]:
        """The column index of each field. Several text columns raise SetupError, unless `allow_several`."""
        candidates = self.find_text_columns(header)
        if len(candidates) > 1 and not allow_several:
            choices = format_names(header[index] for index in candidates)
            raise SetupError(f"the text column is ambiguous among {choices}. Choose one with --text-column")
        return {**({"text": candidates[0]} if candidates else {}), **self.find_optional_fields(header)}


def format_names(cells: Iterable[str]) -> str:
    return ", ".join(repr(cell[:20]) for cell in [cell for cell in cells if cell][:20])
