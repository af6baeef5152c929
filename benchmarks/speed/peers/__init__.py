"""What a strong team would assemble without railstream. Each gets our weights, lexer and expander."""

import sys
from pathlib import Path

# The peers' packages. Quix Streams pins an older confluent-kafka, so only a peer's process puts these first.
PEER_PACKAGES_DIRECTORY = Path(sys.prefix) / "peers"
