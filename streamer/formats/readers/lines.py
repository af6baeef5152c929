"""Splits a stream into lines incrementally."""

from collections.abc import Iterable, Iterator

from streamer.schema.limits import MAX_MESSAGE_BYTES


def split_lines(blocks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Yields the lines that each block completes, without their LF, CRLF or CR terminators."""
    partial_line = bytearray()
    follows_cr = False
    for block in filter(None, blocks):
        content = block.removeprefix(b"\n") if follows_cr else block
        follows_cr = block.endswith(b"\r")
        if b"\r" in content:
            content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        first_part, *other_parts = content.split(b"\n")
        # A line over MAX_MESSAGE_BYTES is rejected later, so the excess need not be buffered.
        if len(partial_line) <= MAX_MESSAGE_BYTES:
            partial_line += first_part
        if other_parts:
            yield [bytes(partial_line), *other_parts[:-1]]
            partial_line = bytearray(other_parts[-1])
    if partial_line:
        yield [bytes(partial_line)]
