import pytest

from streamer.api import CommandParser
from streamer.state.orders.record_file import build_index
from tests.orders.builders import NO_NETWORK, expand_time


@pytest.fixture(scope="session")
def parse_commands():
    """Runs the starter model on lines of the form `NUMBER|DAY HH:MM|TEXT`."""
    with CommandParser() as parser:

        def parse_lines(*lines):
            rows = [line.split("|") for line in lines]
            return parser.parse(
                [{"id": number, "issued_at": expand_time(time), "text": text} for number, time, text in rows]
            )

        yield parse_lines


@pytest.fixture(scope="session")
def issue_commands(parse_commands):
    """Returns the register of commands that the parser accepts."""

    def build_register(*lines, network=NO_NETWORK):
        records = parse_commands(*lines)
        assert [record["review"] for record in records] == [[]] * len(lines)
        return build_index(reversed(records), network)

    return build_register
