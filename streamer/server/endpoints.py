"""Declares an API endpoint. Its function's annotations drive validation and the OpenAPI file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, get_type_hints

import msgspec

from streamer.console.trials import TrialRunner
from streamer.state.database import Database
from streamer.state.reviewers import Reviewer, Role
from streamer.state.settings import ServerSettings

Comment = Annotated[str, msgspec.Meta(max_length=2000)]


@dataclass(frozen=True)
class Call:
    """What an endpoint's function may use."""

    settings: ServerSettings
    database: Database
    handlers: Mapping[str, Any]  # each task's RecordHandler
    trial_runner: TrialRunner  # only with `uses_models`
    get_feed_status: Callable[[], Any]
    reviewer: Reviewer


@dataclass(frozen=True)
class Endpoint:
    method: Literal["GET", "POST"]
    path: str
    # Takes a Call, each `{name}` of the path, and optionally `query` and `body`, which are msgspec Structs.
    function: Callable[..., Any]
    role: Role = "read"
    uses_models: bool = False  # runs on the model thread

    @cached_property
    def annotations(self) -> dict[str, Any]:
        return get_type_hints(self.function, include_extras=True)
