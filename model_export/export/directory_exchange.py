"""Exchanges two directories in one system call, for which the standard library has no function."""

import ctypes
import errno
import os
import sys
from pathlib import Path

_AT_FDCWD = -100
_RENAME_EXCHANGE = 2  # RENAME_SWAP on macOS has the same value
_UNSUPPORTED_ERRORS = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)


def exchange_directories(first: Path, second: Path) -> bool:
    """Returns False, and changes nothing, on a file system without the operation, such as NFS."""
    libc = ctypes.CDLL(None, use_errno=True)
    if sys.platform == "darwin":
        status = libc.renamex_np(bytes(first), bytes(second), _RENAME_EXCHANGE)
    else:
        status = libc.renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE)
    if status != 0 and (code := ctypes.get_errno()) not in _UNSUPPORTED_ERRORS:
        raise OSError(code, os.strerror(code), str(first), None, str(second))
    return status == 0
