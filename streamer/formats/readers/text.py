"""Transcodes a text file or a pipe to UTF-8 incrementally."""

import codecs
import logging
from collections.abc import Iterable, Iterator

from streamer.errors import SetupError

log = logging.getLogger(__name__)

MAX_BUFFERED_FILE_BYTES = 64 * 1024 * 1024
_CANDIDATE_ENCODINGS = ("utf-8", "utf-8-sig", "gb18030", "utf-16")
# An undecodable character becomes the byte FF, which is invalid UTF-8, so only its row is rejected.
_ERROR_HANDLER = "railstream-mark-invalid"
codecs.register_error(_ERROR_HANDLER, lambda error: ("\udcff", getattr(error, "end", 0)))


def transcode_to_utf8(blocks: Iterable[bytes], encoding: str | None) -> Iterator[bytes]:
    decoder = None
    for block in blocks:
        if encoding is None and not block.isascii():  # ASCII is the same in every candidate encoding
            import chardet

            detected = chardet.detect(
                block, include_encodings=_CANDIDATE_ENCODINGS, no_match_encoding="utf-8", compat_names=False
            )
            encoding = detected["encoding"] or "utf-8"
            if encoding == "gb18030":  # a statistical guess; the others have a BOM or validate
                log.info("The input is read as GB18030. If that is wrong, give --encoding.")
        if encoding is None or encoding == "utf-8":
            yield block
            continue
        decoder = decoder or codecs.getincrementaldecoder(encoding)(_ERROR_HANDLER)
        yield _transcode_block(decoder, block)
    if decoder:
        yield _transcode_block(decoder, b"")


def read_all_blocks(blocks: Iterable[bytes]) -> bytes:
    """Buffers the entire input, for formats that cannot be streamed."""
    content = bytearray()
    for block in blocks:
        content += block
        if len(content) > MAX_BUFFERED_FILE_BYTES:
            raise SetupError(
                f"this format cannot be streamed, and the file exceeds {MAX_BUFFERED_FILE_BYTES >> 20} MiB. "
                "Split it, or save it as CSV or JSON Lines, which have no limit"
            )
    return bytes(content).removeprefix(codecs.BOM_UTF8)


def decode_text(content: bytes) -> str:
    """Invalid bytes become surrogates, which `encode_text` preserves and the pipeline rejects."""
    return content.decode(errors="surrogateescape")


def encode_text(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _transcode_block(decoder: codecs.IncrementalDecoder, block: bytes) -> bytes:
    try:
        return decoder.decode(block, final=not block).encode(errors="surrogateescape")
    except UnicodeError:
        raise SetupError("it has no byte-order mark. Give --encoding utf-16-le or utf-16-be") from None
