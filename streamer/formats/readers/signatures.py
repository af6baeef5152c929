"""Recognizes binary and markup formats by their first bytes."""

import re

from streamer.errors import SetupError

ZIP_SIGNATURE = b"PK\x03\x04"
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
CONVERSION_ADVICE = "Open it in Word, Excel or WPS, and save it as .docx or .xlsx, without a password"
_RTF = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{\\rtf")
_OFFICE_SUFFIXES = (".doc", ".docx", ".wps", ".rtf", ".xls", ".xlsx", ".et")
_HTML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*+(?:(?><\?xml[^>]*>|<!--.*?-->)\s*+)*+"
    rb"<(?:!doctype\s+html|html|head|meta|title|body|table|div|style|p|h[1-6])[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_WEB_PAGE = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<(?:[?!]|html|head|meta|body|table|div|style)|MIME-Version:)", re.IGNORECASE
)
_ERROR_BY_SIGNATURE = {
    b"%PDF-": "it is a PDF. Copy its text into a .txt or .docx file",
    b"\x1f\x8b": "it is compressed. Unpack it first, as in: gzip -dc FILE | railstream ...",
}


def is_office_file(prefix: bytes) -> bool:
    return prefix.startswith((ZIP_SIGNATURE, OLE_SIGNATURE)) or bool(_RTF.match(prefix))


def is_html(prefix: bytes, suffix: str) -> bool:
    """`prefix` is transcoded. The `suffix` must agree, because a text in a line can start with a tag too."""
    return suffix in (*_OFFICE_SUFFIXES, ".htm", ".html") and bool(_HTML.match(prefix))


def validate_signature(prefix: bytes) -> None:
    for signature, message in _ERROR_BY_SIGNATURE.items():
        if prefix.startswith(signature):
            raise SetupError(message)


def validate_text(prefix: bytes, suffix: str) -> None:
    """`prefix` is transcoded. Programs export plain text and web pages under the extensions of Office."""
    if _WEB_PAGE.match(prefix):
        raise SetupError(f"it is XML, MHTML, or HTML whose name does not end in .html. {CONVERSION_ADVICE}")
    if suffix in _OFFICE_SUFFIXES and (
        not prefix or b"\0" in prefix or re.search(rb"[\x01-\x08\xff]", prefix)
    ):
        raise SetupError(f"it is not a real {suffix} file. {CONVERSION_ADVICE}")
    if suffix in (".pdf", ".gz"):
        raise SetupError(f"it is not a real {suffix} file. If it is text, rename it or give --input-format")
