from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

import streamer.server.handlers  # noqa: F401  (defines every table)
from streamer.errors import SetupError
from streamer.state.database import get_count, open_database
from streamer.state.errors import ApiError
from streamer.state.paging import PageQuery, encode_cursor, fetch_page
from streamer.state.reviewers import Reviewer, add_reviewer, find_reviewer, remove_reviewer
from streamer.state.tables import counters, metadata, outbox, reviewers


def test_migrations_create_the_declared_tables(database):
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_failed_transaction_leaves_no_state_and_no_output(database):
    with pytest.raises(ZeroDivisionError), database.write() as transaction:
        transaction.add_count("a", 1)
        transaction.publish("topic", None, {})
        transaction.flush_changes()
        raise ZeroDivisionError
    with database.read() as connection:
        assert (get_count(connection, "a"), connection.execute(select(outbox)).all()) == (0, [])


def test_writers_of_separate_replicas_are_serialized(database, database_url):
    def increment_count(_):
        with closing(open_database(database_url)) as replica:
            for _ in range(10):
                with replica.write() as transaction:
                    value = get_count(transaction.connection, "a") + 1
                    transaction.upsert_rows(counters, [{"name": "a", "value": value}])

    with ThreadPoolExecutor(3) as executor:
        list(executor.map(increment_count, range(3)))
    with database.read() as connection:
        assert get_count(connection, "a") == 30


def test_pages_cover_each_row_once_and_reject_a_foreign_cursor(database):
    with database.write() as transaction:
        transaction.insert_rows(counters, [{"name": f"n{index}", "value": index % 3} for index in range(7)])
    statement, columns = select(counters).where(counters.c.name.like("n%")), list(counters.c["value", "name"])
    names, query = [], PageQuery(limit=2)
    with database.read() as connection:
        while query.cursor is not None:
            rows, query.cursor = fetch_page(connection, statement, columns, query, descending=True)
            names += [row.name for row in rows]
        for cursor in ("x", "铁", encode_cursor([1]), encode_cursor([2**63, "a"]), encode_cursor([1, "\0"])):
            with pytest.raises(ApiError, match="next_cursor"):
                fetch_page(connection, statement, columns, PageQuery(cursor=cursor))
    assert names == ["n5", "n2", "n4", "n1", "n6", "n3", "n0"]


def test_token_is_stored_as_a_hash_and_can_be_replaced_or_removed(database):
    token = add_reviewer(database, "张三", "review")
    assert find_reviewer(database, token) == Reviewer("张三", "review")
    with database.read() as connection:
        assert token not in str(connection.execute(select(reviewers)).all())
    with pytest.raises(SetupError, match="--replace"):
        add_reviewer(database, "张三", "read")
    new_token = add_reviewer(database, "张三", "read", replace=True)
    assert (find_reviewer(database, token), find_reviewer(database, new_token).role) == (None, "read")
    remove_reviewer(database, "张三")
    assert find_reviewer(database, new_token) is None


def test_schema_of_a_newer_release_is_refused(database, database_url):
    with database.write() as transaction:
        transaction.connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SetupError, match="revision 9999"):
        open_database(database_url)


def test_unusable_url_is_named_without_its_password(tmp_path, postgresql_server):
    (tmp_path / "text.db").write_text("not a database" * 100)
    missing_database = postgresql_server.get_url("missing").replace("test@", "test:secret@")
    for url, expected in [
        ("mysql://user:secret@127.0.0.1/x", "must be sqlite"),
        ("secret", "must be sqlite"),
        (f"sqlite:///{tmp_path}/text.db", "not a database"),
        (f"sqlite:///{tmp_path}/missing.db", "no database at"),
        (missing_database, "does not exist"),
    ]:
        with pytest.raises(SetupError, match=expected) as error:
            open_database(url, create=False)
        assert "secret" not in str(error.value)


def test_frozen_replica_loses_the_write_lock_and_its_transaction(postgresql_server, monkeypatch):
    url = postgresql_server.create_database()
    with closing(open_database(url)) as other:
        monkeypatch.setattr("streamer.state.database._IDLE_TRANSACTION_TIMEOUT_SECONDS", 1)
        with closing(open_database(url)) as frozen, pytest.raises(DBAPIError), frozen.write() as transaction:
            transaction.add_count("a", 1)
            with other.write() as other_transaction:
                other_transaction.add_count("a", 10)
        with other.read() as connection:
            assert get_count(connection, "a") == 10
