"""The problem library: a user-edited TOML file that maps each label to a department and a role."""

import hashlib
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec

from streamer.errors import SetupError

FORMAT_VERSION = 1
FILE_NAME = "problem_library.toml"


class DepartmentRoute(NamedTuple):
    department: str | None = None
    role: str | None = None


NO_ROUTE = DepartmentRoute()


@dataclass(frozen=True)
class ProblemLibrary:
    version: str  # the content hash of `routes`
    routes: dict[str, DepartmentRoute]


class _LibraryFile(msgspec.Struct, forbid_unknown_fields=True):
    format: object  # checked before conversion, since another format has other keys
    labels: dict[str, object]  # converted one at a time, so that errors name the label


class _RouteEntry(msgspec.Struct, forbid_unknown_fields=True):
    department: str = ""
    role: str = ""


def read_library(path: Path) -> ProblemLibrary:
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if content.get("format") != FORMAT_VERSION:
            raise ValueError(f"this release reads files that start with `format = {FORMAT_VERSION}`")
        routes = _parse_routes(content)
    except tomllib.TOMLDecodeError as error:
        raise SetupError(
            f"The problem library {path} is not valid TOML: {error}. "
            "Chinese labels need straight double quotes."
        ) from error
    except (OSError, ValueError) as error:
        raise SetupError(f"The problem library {path} cannot be used: {error}.") from error
    rows = sorted([label, *route] for label, route in routes.items())
    return ProblemLibrary(hashlib.sha256(ascii(rows).encode()).hexdigest()[:12], routes)


def _parse_routes(content: object) -> dict[str, DepartmentRoute]:
    try:
        labels = msgspec.convert(content, _LibraryFile).labels
    except msgspec.ValidationError as error:
        raise ValueError(f"{error}; it must contain only `format` and a table `[labels]`") from error
    return {label: _parse_route(label, entry) for label, entry in labels.items()}


def _parse_route(label: str, entry: object) -> DepartmentRoute:
    try:
        route = msgspec.convert(entry, _RouteEntry)
    except msgspec.ValidationError as error:
        raise ValueError(
            f'{error}; write the entry for {label} as {{ department = "工务", role = "线路工长" }}'
        ) from error
    return DepartmentRoute(route.department.strip() or None, route.role.strip() or None)
