import io

import pytest

from streamer.errors import InvalidInputError
from streamer.formats.readers.reading import FileOptions, read_batches
from streamer.pipeline.decoder import decode_message, read_request
from streamer.pipeline.issued_at import read_issue_time


class ChunkedStream(io.BytesIO):
    """Simulates a pipe that delivers `chunk_bytes` bytes per read."""

    def __init__(self, data, chunk_bytes=None):
        super().__init__(data)
        self.chunk_bytes = chunk_bytes

    def read1(self, size):
        return super().read1(self.chunk_bytes or size)


@pytest.fixture(scope="session")
def read_messages():
    def read_file(data, name="f", chunk_bytes=None, task="commands", **options):
        stream = ChunkedStream(data if isinstance(data, bytes) else data.encode(), chunk_bytes)
        batches = read_batches(stream, name, task, FileOptions(**options))
        return [message for batch in batches for message in batch]

    return read_file


@pytest.fixture(scope="session")
def read_rows(read_messages):
    """Returns the id, text and issue date of each row as the pipeline decodes it, or its error code."""

    def decode_row(message, task):
        try:
            fields = decode_message(message, task)
            request = read_request(fields, None)
        except InvalidInputError as error:
            return error.cause
        if read_issue_time(fields, None).warning:
            return "bad_issued_at"
        return (
            fields.get("id", fields.get("row_number")),
            request.text,
            request.issued_on and request.issued_on.isoformat(),
        )

    return lambda *arguments, task="commands", **options: [
        decode_row(message, task) for message in read_messages(*arguments, task=task, **options)
    ]


@pytest.fixture(scope="session")
def read_texts(read_messages):
    """Returns the text that reaches the task for each row, or the row's error."""

    def read_file(*arguments, task="incidents", **options):
        messages = read_messages(*arguments, task=task, **options)
        return [str(each.read_error or decode_message(each, task).get("text")) for each in messages]

    return read_file
