"""Opens the output of `run`, so that a failure leaves an earlier file as it was."""

import errno
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from streamer.errors import SetupError


@contextmanager
def open_output(output: Path, output_format: str, source: IO[bytes] | None = None) -> Iterator[IO[bytes]]:
    """`output` can be `-`, for standard output. Raises SetupError if writing fails."""
    is_standard_output = str(output) == "-"
    try:
        if is_standard_output:
            if output_format == "xlsx" and sys.stdout.isatty():
                raise SetupError("An xlsx file cannot be shown on a terminal. Give --output results.xlsx.")
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif output.exists() and not output.is_file():  # a device or a named pipe
            with output.open("wb") as stream:
                yield stream
        elif source and output.exists() and _is_same_file(output, source):
            raise SetupError(f"{output} is the input. Give the output another name.")
        else:
            with _replace_file(output.resolve()) as stream:
                yield stream
    except BrokenPipeError:
        raise  # as after `| head`; click ends the command quietly
    except OSError as error:
        if is_standard_output:
            # Python would otherwise flush the buffer again at exit, and change the exit status.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        advice = "Free some space" if is_full else "Check its directory, and close the file in Excel"
        name = "standard output" if is_standard_output else output
        raise SetupError(f"Cannot write {name} ({error.strerror}). {advice}.") from None


@contextmanager
def _replace_file(path: Path) -> Iterator[IO[bytes]]:
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    temporary_path = path.with_name(f".railstream-{secrets.token_hex(8)}.tmp")
    try:
        with temporary_path.open("xb") as stream:
            if path.exists():
                shutil.copymode(path, temporary_path)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())  # a network file system can report a full disk only now
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _is_same_file(path: Path, stream: IO[bytes]) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(stream.fileno()))
    except OSError:  # the stream has no file descriptor
        return False
