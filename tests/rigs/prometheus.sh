#!/bin/sh
# Debian's Prometheus scrapes `serve` on simulated machines. Everything listens on loopback only.
set -eu

build=${1:?usage: prometheus.sh BUILD_FOLDER}
rigs=$(cd "$(dirname "$0")" && pwd)

if [ ! -e "$build/serve-http.so" ]; then
    echo "needs a build with libmicrohttpd"
    exit 77
fi
prometheus=$("$rigs/../../tools/debian-package" prometheus)
PATH=$prometheus/usr/bin:$PATH
"$build/tests/sim/simulate" services -- python3 -B "$rigs/prometheus/verify.py" "$build"
exec "$build/tests/sim/simulate" tenants -- python3 -B "$rigs/prometheus/tenants.py" "$build"
