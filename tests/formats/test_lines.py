from hypothesis import given, settings
from hypothesis import strategies as st

from streamer.formats.readers.lines import split_lines
from streamer.pipeline.messages import InputMessage, slice_messages
from streamer.schema.limits import MAX_MESSAGE_BYTES
from streamer.tasks.spec import SLICE_BYTES


@settings(derandomize=True)
@given(st.text("停a \r\n"), st.integers(1, 9))
def test_lines_do_not_depend_on_block_boundaries(text, block_bytes):
    data = text.encode()
    blocks = (data[start : start + block_bytes] for start in range(0, len(data), block_bytes))
    assert [line for lines in split_lines(blocks) for line in lines] == data.splitlines()


def test_an_oversized_line_is_truncated_and_the_next_is_read(read_messages):
    oversized, following = read_messages(b"x" * (3 * MAX_MESSAGE_BYTES) + b"\nnext", "f.jsonl")
    assert MAX_MESSAGE_BYTES < len(oversized.value) < 2 * MAX_MESSAGE_BYTES
    assert (following.source["line"], following.value) == (2, b"next")


def test_slices_keep_order_and_the_byte_budget():
    sizes = [SLICE_BYTES * 2, 10, SLICE_BYTES - 10, 1, 1]
    parts = slice_messages([InputMessage(b"x" * size, {}) for size in sizes], SLICE_BYTES)
    assert [[len(each.value) for each in part] for part in parts] == [sizes[:1], sizes[1:3], sizes[3:]]
