"""Reviewers and their tokens. Only a token's hash is stored."""

import hashlib
import secrets
from typing import Literal, NamedTuple

from sqlalchemy import select

from streamer.errors import SetupError
from streamer.state.database import Database
from streamer.state.tables import reviewers

type Role = Literal["read", "review"]
MAX_NAME_CHARACTERS = 64


class Reviewer(NamedTuple):
    name: str
    role: Role


def add_reviewer(database: Database, name: str, role: Role, *, replace: bool = False) -> str:
    """Returns the new token. With `replace`, an existing reviewer's token stops working."""
    if not (0 < len(name) <= MAX_NAME_CHARACTERS and name.isprintable() and name == name.strip()):
        raise SetupError(
            f"A reviewer's name must have 1 to {MAX_NAME_CHARACTERS} printable characters, "
            "and no space at either end."
        )
    token = secrets.token_hex(24)
    with database.write() as transaction:
        if not replace and transaction.connection.scalar(select(reviewers).where(reviewers.c.name == name)):
            raise SetupError(f"The reviewer {name} exists. To issue a new token, add --replace.")
        transaction.upsert_rows(reviewers, [{"name": name, "role": role, "token_hash": _hash_token(token)}])
    return token


def remove_reviewer(database: Database, name: str) -> None:
    with database.write() as transaction:
        if not transaction.connection.execute(reviewers.delete().where(reviewers.c.name == name)).rowcount:
            raise SetupError(f"There is no reviewer {name}. `railstream reviewers list` shows the names.")


def list_reviewers(database: Database) -> list[Reviewer]:
    with database.read() as connection:
        rows = connection.execute(select(reviewers).order_by(reviewers.c.name))
        return [Reviewer(row.name, row.role) for row in rows]


def find_reviewer(database: Database, token: str) -> Reviewer | None:
    with database.read() as connection:
        row = connection.execute(
            select(reviewers).where(reviewers.c.token_hash == _hash_token(token))
        ).first()
    return None if row is None else Reviewer(row.name, row.role)


def _hash_token(token: str) -> str:
    """A token has 192 random bits, so it needs no salt or key stretching."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
