"""Opens a listening socket, in a way that lets several replicas on one host start with the defaults."""

import errno
import logging
import socket

from streamer.errors import SetupError

log = logging.getLogger(__name__)


def open_listener(host: str, port: int, default_port: int, flag_prefix: str) -> socket.socket:
    """`flag_prefix` is the common prefix of the host and port flags, such as --http."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except OSError as error:
        if error.errno != errno.EADDRINUSE or port != default_port:
            raise SetupError(
                f"Cannot listen on {host} port {port} ({error.strerror}). "
                f"Check {flag_prefix}-host and {flag_prefix}-port."
            ) from None
    log.warning(
        "Port %d is in use, so a free one is used. Give each replica a distinct %s-port.", port, flag_prefix
    )
    return open_listener(host, 0, default_port, flag_prefix)
