"""Splits RTF into tokens, and decodes its text."""

import codecs
import re
from collections.abc import Iterator

from streamer.formats.readers.unread import Unread

# The kinds of token. The value of TEXT is its bytes, and that of a control word is its parameter or None.
TEXT = "text"
Token = tuple[str, bytes | int | None]

_TOKEN = re.compile(
    rb"\\([a-zA-Z]{1,32})(-?[0-9]{1,10})? ?|((?:\\'[0-9a-fA-F]{2})++)|([{}])|([^\\{}\r\n]+)|\\(.)", re.DOTALL
)
_ERROR_HANDLER = "railstream-mark-unread"
codecs.register_error(_ERROR_HANDLER, lambda error: (Unread.CHARACTER.value, getattr(error, "end", 0)))
_CODE_PAGE_BY_CHARSET = {128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 204: 1251, 238: 1250}
SYMBOL_CHARSET = 2
_HANZI_PAIR = re.compile(rb"(?:[\xb0-\xf7][\xa1-\xfe]){2}")
# ASCII, with the quotation marks, dashes, ellipsis and signs such as ° and × of code page 1252.
_WESTERN_SIGNS = re.compile(rb"[\x00-\x7f\x85\x89\x91-\x97\xa0\xa5\xa7\xb0-\xb3\xb7\xd7\xf7]+")


def split_tokens(content: bytes) -> Iterator[Token]:
    position = 0
    while True:
        for match in _TOKEN.finditer(content, position):
            word, parameter, escapes, brace, text, symbol = match.groups()
            if word == b"bin":
                position = match.end() + max(int(parameter or 0), 0)
                break
            if word:
                yield word.decode(), int(parameter) if parameter else None
            elif brace:
                yield brace.decode(), None
            elif escapes or text:
                yield TEXT, text or bytes.fromhex(escapes.replace(b"\\'", b"").decode())
            elif symbol in b"\\{}":
                yield TEXT, symbol
            else:
                yield "par" if symbol in b"\r\n" else symbol.decode("latin-1"), None
        else:
            return


def decode_bytes(content: bytes, charset: int | None, code_page: int, *, is_single_byte: bool) -> str:
    """`charset` is the font's and `code_page` is the document's. `is_single_byte` stands for \\hich."""
    if content.isascii():
        return content.decode()
    if charset in _CODE_PAGE_BY_CHARSET:
        return content.decode(_get_encoding(_CODE_PAGE_BY_CHARSET[charset]), _ERROR_HANDLER)
    # Word and WordPad write a Western font in code page 1252, whatever the document's is. Other programs
    # write GBK in any font and under any code page, so the bytes themselves must decide.
    is_chinese = _is_gb2312(content) and (not is_single_byte or _HANZI_PAIR.search(content))
    if is_chinese and code_page in (936, 1252):
        return content.decode("gb18030")
    if charset == 0 and (is_single_byte or len(content) == 1 or _WESTERN_SIGNS.fullmatch(content)):
        return content.decode("cp1252", _ERROR_HANDLER)
    if code_page == 1252 and _HANZI_PAIR.search(content):
        code_page = 936
    return content.decode(_get_encoding(code_page), _ERROR_HANDLER)


def _is_gb2312(content: bytes) -> bool:
    return "\ufffd" not in content.decode("gb2312", "replace")


def _get_encoding(code_page: int) -> str:
    return "gb18030" if code_page in (936, 54936) else f"cp{code_page}"
