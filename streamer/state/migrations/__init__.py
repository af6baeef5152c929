"""Upgrades the database schema with Alembic."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Engine

from streamer.errors import SetupError

_ADVISORY_LOCK_ID = 0x7261696C  # "rail"


def upgrade_schema(engine: Engine) -> None:
    """Replicas may call it at the same time. Raises SetupError for the schema of a newer release."""
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    revisions = [each.revision for each in ScriptDirectory.from_config(config).walk_revisions()]
    with engine.connect() as connection:
        current = MigrationContext.configure(connection).get_current_revision()
    if current == revisions[0]:
        return
    if current and current not in revisions:
        raise SetupError(
            f"The database has the schema revision {current}, and this release knows only up to "
            f"{revisions[0]}. Upgrade railstream, or use another database."
        )
    with engine.begin() as connection:
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK_ID})")
        else:
            connection.exec_driver_sql("ROLLBACK")  # the driver's transaction is deferred
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
