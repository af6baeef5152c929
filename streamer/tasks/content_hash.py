"""Identifies a rule table or lexicon by its content, so that replicas can be compared."""

import hashlib
import json
from collections.abc import Mapping

HASH_LENGTH = 12


def hash_content(content: Mapping[str, object]) -> str:
    """Hashes parsed `content`, so comments, key order, line endings and a BOM have no effect."""
    serialized = json.dumps(content, sort_keys=True, default=str)  # TOML has dates, and JSON does not
    return hashlib.sha256(serialized.encode()).hexdigest()[:HASH_LENGTH]
