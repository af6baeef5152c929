import pytest
from click.testing import CliRunner

from streamer.cli import main


@pytest.fixture
def invoke_subcommand(kafka):
    """Runs a subcommand against this test's topics."""

    def invoke(command, *arguments, **variables):
        kafka_flags = ["--brokers", kafka.address, "--topic-prefix", kafka.prefix, "--group", kafka.prefix]
        command_line = [command, *kafka_flags, "--topic-partitions", "1", *map(str, arguments)]
        return CliRunner().invoke(main, command_line, env=variables, catch_exceptions=False)

    return invoke
