"""Empty databases: a SQLite file, and one on a real PostgreSQL server on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import closing, suppress
from pathlib import Path

import psycopg
import pytest

from streamer.state.database import open_database
from tests.polling import wait_for_condition
from tests.servers import skip_or_fail


class PostgresqlServer:
    def __init__(self, program_directory, directory, port):
        self._program_directory, self._directory, self.port = program_directory, directory, port
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        if self._user:
            shutil.chown(directory, self._user)
        options = ["--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--no-locale"]
        assert self._spawn("initdb", *options).wait() == 0

    def start(self):
        def is_ready():
            assert self._process.poll() is None
            with suppress(psycopg.OperationalError), psycopg.connect(self.get_url("postgres")):
                return True

        self._process = self._spawn("postgres", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F")
        wait_for_condition(is_ready)

    def stop(self):
        """An immediate shutdown, after which the server recovers as from a crash."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def get_url(self, name):
        return f"postgresql://test@127.0.0.1:{self.port}/{name}"

    def create_database(self):
        name = f"t{uuid.uuid4().hex[:8]}"
        with psycopg.connect(self.get_url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.get_url(name)

    def _spawn(self, program, *arguments):
        command = [self._program_directory / program, "-D", self._directory, *arguments]
        return subprocess.Popen(command, user=self._user, cwd=self._directory, stdout=subprocess.DEVNULL)


@pytest.fixture(scope="session")
def postgresql_server(request, find_free_ports):
    debian_paths = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not (initdb := shutil.which("initdb") or next(reversed(debian_paths), None)):
        skip_or_fail(request, "The server's tests need PostgreSQL's initdb (Debian: postgresql).")
    # Only their owner can enter pytest's temporary directories.
    with tempfile.TemporaryDirectory() as directory:
        server = PostgresqlServer(Path(initdb).resolve().parent, directory, *find_free_ports(1))
        server.start()
        yield server
        server.stop()


@pytest.fixture(params=["sqlite", "postgresql"])
def create_database_url(request, tmp_path):
    """Each call gives the URL of a new, empty database."""
    if request.param == "postgresql":
        return request.getfixturevalue("postgresql_server").create_database
    return lambda: f"sqlite:///{tmp_path / uuid.uuid4().hex}.db"


@pytest.fixture
def database_url(create_database_url):
    return create_database_url()


@pytest.fixture
def database(database_url):
    with closing(open_database(database_url)) as opened:
        yield opened
