#!/bin/sh
# The gate of compare on real processes, beside a neighbour that comes and goes. Takes minutes.
set -eu

exec python3 -B "$(dirname "$0")/../../compare/neighbour.py" "${1:?usage: gate.sh BUILD_FOLDER}"
