"""The limits on an input message."""

MAX_MESSAGE_BYTES = 8 * 1024 * 1024  # room for the longest text with every character escaped as \uXXXX
MAX_TEXT_CHARACTERS = 1_000_000
MAX_ID_CHARACTERS = 1024
