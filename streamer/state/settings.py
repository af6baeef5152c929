"""The settings of the server, and of the commands that read its database."""

from dataclasses import dataclass
from pathlib import Path

from streamer.config.validation import Port, declare_setting
from streamer.pipeline.settings import Settings

DEFAULT_DATABASE_URL = "sqlite:///railstream.db"
DEFAULT_SERVER_PORT = 9466


@dataclass(frozen=True, kw_only=True)
class ServerSettings(Settings):
    database_url: str = declare_setting(
        DEFAULT_DATABASE_URL, "sqlite:///FILE, or postgresql://USER:PASSWORD@HOST/NAME.", is_secret=True
    )
    server_host: str = declare_setting("127.0.0.1", "Where the server's API and console are served.")
    server_port: Port = declare_setting(DEFAULT_SERVER_PORT, "The server's port. 0: any free one.")
    network: Path | None = declare_setting(None, "A CSV or xlsx file of lines, stations, posts and speeds.")
