"""Alembic's entry point. `upgrade_schema` provides the connection and its transaction."""

from alembic import context

if __name__ == "env_py":  # the name under which Alembic runs it
    context.configure(connection=context.config.attributes["connection"])
    context.run_migrations()
