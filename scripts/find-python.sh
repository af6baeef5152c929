#!/usr/bin/env bash
# Prints the path of a Python that matches .python-version. With PYTHON set, only that interpreter is tried.
set -euo pipefail
cd "$(dirname "$0")/.."
version=$(<.python-version)

candidates=("python$version" python3 "${PYENV_ROOT:-${HOME:-}/.pyenv}/versions/$version"*/bin/python3)
[ -z "${PYTHON:-}" ] || candidates=("$PYTHON")

# Each candidate is run, because a pyenv shim exists even when its version is not selected, and the shim's
# target depends on the working directory. sys.abiflags excludes free-threaded builds.
probe="import ensurepip, sys
if '%d.%d' % sys.version_info[:2] + sys.abiflags != '$version': sys.exit(1)
print(sys.executable)"
for candidate in "${candidates[@]}"; do
  "$candidate" -c "$probe" 2>/dev/null && exit
done
echo "Python $version with venv was not found${PYTHON:+ at PYTHON=$PYTHON}. Install it (pyenv install $version, or brew install python@$version), or set PYTHON to its path." >&2
exit 1
