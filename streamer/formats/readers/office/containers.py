"""Chooses the parser of an office file by its content, and applies the size limits."""

import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from tempfile import TemporaryFile
from typing import IO
from zipfile import BadZipFile

from olefile import OleFileIO
from olefile.olefile import OleFileError
from xlrd import XLRDError

from streamer.errors import SetupError
from streamer.formats.readers.context import FileContext
from streamer.formats.readers.layout.blocks import Document
from streamer.formats.readers.layout.documents import read_document
from streamer.formats.readers.layout.sheets import Sheet, read_sheets
from streamer.formats.readers.office.doc import parse_doc
from streamer.formats.readers.office.docx import parse_docx
from streamer.formats.readers.office.packages import Package, validate_unpacked_size
from streamer.formats.readers.office.rtf import parse_rtf
from streamer.formats.readers.office.xls import parse_xls
from streamer.formats.readers.signatures import CONVERSION_ADVICE, OLE_SIGNATURE, ZIP_SIGNATURE
from streamer.formats.readers.text import read_all_blocks
from streamer.pipeline.messages import InputMessage

# What the parsers and their libraries raise for a corrupt file.
_CORRUPTION_ERRORS = (
    *(BadZipFile, zlib.error, OleFileError, XLRDError, struct.error, EOFError, SyntaxError, RuntimeError),
    *(LookupError, ValueError, TypeError, AttributeError, ArithmeticError, AssertionError),
)


def read_office_file(
    prefix: bytes, blocks: Iterable[bytes], context: FileContext
) -> Iterator[InputMessage | None]:
    with open_office_file(prefix, blocks) as parsed:
        yield from (
            read_document(parsed, context) if isinstance(parsed, Document) else read_sheets(parsed, context)
        )


@contextmanager
def open_office_file(prefix: bytes, blocks: Iterable[bytes]) -> Iterator[Document | Sequence[Sheet]]:
    """`blocks` are the whole file, which starts with `prefix`. Sheets are read lazily, inside the context."""
    try:
        if prefix.startswith(ZIP_SIGNATURE):
            with TemporaryFile() as copy:  # reading a zip archive requires seeking
                yield _parse_package(blocks, copy)
        elif prefix.startswith(OLE_SIGNATURE):
            yield _parse_compound_file(read_all_blocks(blocks))
        else:
            content = read_all_blocks(blocks)
            yield parse_rtf(content[content.index(b"{") :])
    except _CORRUPTION_ERRORS as error:
        raise SetupError(f"it is corrupt ({type(error).__name__}). {CONVERSION_ADVICE}") from None


def _parse_package(blocks: Iterable[bytes], copy: IO[bytes]) -> Document | Sequence[Sheet]:
    for block in blocks:
        copy.write(block)
        validate_unpacked_size(copy.tell())
    package = Package(copy)
    path = next(iter(package.find_parts("", "officeDocument")), "word/document.xml")
    root = package.parse_part(path) if path.endswith(".xml") and package.has_part(path) else None
    if root is not None and root.tag == "document":
        document = parse_docx(package, path, root)
        root.clear()
        return document
    if root is not None and root.tag == "workbook":
        from streamer.formats.readers.office.xlsx import parse_xlsx  # openpyxl is slow to import

        return parse_xlsx(package, path, root)
    raise SetupError(f"it is a zip archive, but neither .xlsx nor .docx. Unpack it; or: {CONVERSION_ADVICE}")


def _parse_compound_file(content: bytes) -> Document | Sequence[Sheet]:
    with OleFileIO(BytesIO(content)) as container:
        if container.exists("WordDocument"):
            return parse_doc(container)
        for name in ("Workbook", "Book"):
            if container.exists(name):
                return parse_xls(container.openstream(name).read())
        if container.exists("EncryptedPackage"):
            raise SetupError("it has a password. Save a copy without one")
    raise SetupError(f"it is an Office file, but neither a Word document nor a workbook. {CONVERSION_ADVICE}")
