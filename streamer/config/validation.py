"""Declares and validates settings. The command line makes a flag and a RAILSTREAM_ variable of each."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any

import msgspec

from streamer.errors import SetupError

PositiveInt = Annotated[int, msgspec.Meta(ge=1)]
Port = Annotated[int, msgspec.Meta(ge=0, le=65_535)]


def declare_setting(
    default: object, description: str, *, is_secret: bool = False, is_directory: bool = False
) -> Any:
    metadata = {"help": description, "is_directory": is_directory}
    return field(default=default, repr=not is_secret, metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class SettingsGroup:
    """Checks each field against its annotation. Groups compose by inheritance, which keeps names flat."""

    def __post_init__(self) -> None:
        for setting in fields(self):
            try:
                value = msgspec.convert(getattr(self, setting.name), setting.type, dec_hook=_convert_path)
            except msgspec.ValidationError as error:
                raise SetupError(f"The setting `{setting.name}` is invalid: {error}.") from None
            object.__setattr__(self, setting.name, value)


def _convert_path(_: type, value: Any) -> Path:
    return Path(value)
