"""Error types. The type decides whether the worker rejects one message or exits."""

# The causes that the pipeline and the worker report. A task may add others.
DEAD_LETTER_CAUSES = (
    "not_utf8",
    "bad_encoding",
    "unsupported_format",
    "broken_json",
    "not_an_object",
    "missing_text",
    "bad_id",
    "message_too_large",
    "text_too_long",
    "too_deep",
    "processing_failed",
    "processing_timeout",
    "output_too_large",
    "output_rejected",
)


class InvalidInputError(Exception):
    """One input message is invalid. It is rejected, and processing continues with the next."""

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(f"{cause}: {detail}")
        self.cause = cause  # a stable code that programs match on
        self.detail = detail  # human-readable; never quotes the message text


class SetupError(Exception):
    """The installation, a setting or a user's file is invalid. The message names the fix."""

    exit_status = 2


class Fault(Exception):
    """Unrecoverable worker error. Exits with status 3; unconfirmed offsets stay uncommitted."""

    exit_status = 3
