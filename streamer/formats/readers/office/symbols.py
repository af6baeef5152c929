"""Converts symbol characters and fields that store no text."""

import re

from streamer.formats.readers.unread import Unread

# By font, the check boxes of forms and the signs that occur in orders.
_SYMBOLS = {
    "wingdings": {0xFE: "☑", 0xFD: "☒", 0xFC: "√", 0xFB: "×", 0xA8: "□", 0x6F: "□", 0xE0: "→", 0xE8: "→"},
    "wingdings 2": {0x52: "☑", 0x53: "☒", 0x54: "☒", 0x50: "√", 0x4F: "×", 0xA3: "□", 0x2A: "□"},
    "symbol": {
        0x2B: "+",
        0x2D: "-",
        0x7E: "~",
        0xA3: "≤",
        0xB3: "≥",
        0xB0: "°",
        0xB1: "±",
        0xB4: "×",
        0xAE: "→",
    },
}
_SYMBOL_FIELD = re.compile(r'\s*SYMBOL\s+(\d{1,5})\s.*?\\f\s*"([^"]*)"', re.IGNORECASE)
_COMPUTED_FIELD = re.compile(
    r"\s*(?:EQ|SYMBOL|AUTONUM\w*|LISTNUM|MACROBUTTON|FORMCHECKBOX|FORMDROPDOWN)\b", re.IGNORECASE
)


def convert_symbol(font_name: str, code: int) -> str:
    if code > 0xFF and code >> 8 != 0xF0:
        return chr(code)
    return _SYMBOLS.get(font_name.lower(), {}).get(code & 0xFF, Unread.CHARACTER)


def convert_empty_field(instruction: str) -> str:
    """The text of a field that has no stored result. Word computes some of those when it shows the page."""
    if match := _SYMBOL_FIELD.match(instruction[:200]):
        return convert_symbol(match[2], int(match[1]))
    return Unread.FIELD if _COMPUTED_FIELD.match(instruction) else ""
