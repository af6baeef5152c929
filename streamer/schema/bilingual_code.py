"""The base of the enumerations whose members have a code, and English and Chinese text."""

from enum import Enum


class BilingualCode(Enum):
    """A member's lower-case name is the code that messages carry, so a name never changes."""

    def __init__(self, english: str, chinese: str) -> None:
        self.code, self.english, self.chinese = self.name.lower(), english, chinese
