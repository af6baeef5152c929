"""Masks the Kafka config's secrets in output, including library errors that quote them."""

import re
from contextlib import suppress

from streamer.errors import SetupError
from streamer.kafka.clients import read_properties
from streamer.pipeline.settings import Settings

_SECRET_NAME = re.compile(r"password|passphrase|secret|\.pem$|jaas|oauthbearer\.config")


def redact_secrets(text: str, settings: Settings) -> str:
    secrets = set()
    for role in ("admin", "consumer", "producer"):
        with suppress(SetupError, OSError):  # no client can have used an unreadable file
            properties = read_properties(settings.kafka_config, role) if settings.kafka_config else {}
            secrets |= {value for name, value in properties.items() if value and _SECRET_NAME.search(name)}
    for secret in sorted(secrets, key=len, reverse=True):
        text = re.sub(rf"(?<![\w.-]){re.escape(secret)}(?![\w-]|\.\w)", "***", text)
    return text
