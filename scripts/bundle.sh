#!/usr/bin/env bash
# Writes every wheel that railstream[EXTRAS] needs on this platform to dist/. `make bundle` runs it.
#
#   scripts/bundle.sh EXTRAS
set -euo pipefail
cd "$(dirname "$0")/.."
extras=${1:?Usage: $0 EXTRAS}
output_directory=dist/railstream-${extras//,/-}

# Renamed only when complete, so that an interrupted build is never taken for a bundle.
rm -rf "$output_directory" "$output_directory.partial"
.venv/bin/python -m pip wheel --quiet --wheel-dir "$output_directory.partial/wheels" \
  --constraint pins/constraints.txt --build-constraint pins/constraints.txt ".[$extras]"
echo "python$(<.python-version) -m venv venv && venv/bin/pip install --no-index wheels/*.whl" >"$output_directory.partial/install.sh"
mv "$output_directory.partial" "$output_directory"
echo "Copy $output_directory to the offline machine, and in that directory run: sh install.sh"
