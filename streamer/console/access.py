"""Access control. The console shows message text, so binding to loopback is not sufficient."""

import hmac
import re
from ipaddress import ip_address

from aiohttp import web

from streamer.errors import SetupError
from streamer.pipeline.settings import ConsoleSettings

MIN_TOKEN_CHARACTERS = 16
RESPONSE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def validate_console_settings(settings: ConsoleSettings) -> None:
    token = settings.console_token
    if not token and not _is_loopback(settings.console_host):
        raise SetupError(
            f"A console on {settings.console_host!r} is open to other machines, so it needs a token. "
            "Set RAILSTREAM_CONSOLE_TOKEN, for example to the output of: openssl rand -hex 16"
        )
    if token and not re.fullmatch(f"[!-~]{{{MIN_TOKEN_CHARACTERS},}}", token):
        raise SetupError(
            f"RAILSTREAM_CONSOLE_TOKEN needs at least {MIN_TOKEN_CHARACTERS} ASCII characters, and no spaces."
        )


def authorize_request(request: web.Request, token: str | None) -> None:
    """Raises an HTTP error for an unauthorized request. Static files hold no data and need no token."""
    is_api_request = request.path.startswith("/api/")
    if token:
        # Browsers never add this header automatically, which prevents cross-site request forgery.
        authorization = request.headers.get("Authorization", "").encode(errors="replace")
        if is_api_request and not hmac.compare_digest(authorization, f"Bearer {token}".encode()):
            raise web.HTTPUnauthorized(
                text="The token is missing or wrong.", headers={"WWW-Authenticate": "Bearer"}
            )
        return
    # Prevents DNS rebinding: the Host header then carries the other site's name.
    host = request.headers.get("Host", "")
    if not _is_loopback(re.sub(r":\d+$", "", host).strip("[]")):
        raise web.HTTPForbidden(text="Open the console as localhost, or set RAILSTREAM_CONSOLE_TOKEN.")
    is_cross_origin = request.headers.get("Origin", f"http://{host}") != f"http://{host}"
    if is_api_request and (
        is_cross_origin or request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    ):
        raise web.HTTPForbidden(text="Cross-origin API requests are not allowed.")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
