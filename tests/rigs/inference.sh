#!/bin/sh
# Debian's Prometheus scrapes conda-forge's llama.cpp server beside `serve` on a simulated machine,
# and works out joules per token. The model is made here. Everything listens on loopback only.
set -eu

build=${1:?usage: inference.sh BUILD_FOLDER}
rigs=$(cd "$(dirname "$0")" && pwd)

[ "$(uname -m)" = x86_64 ] || { echo "needs x86_64"; exit 77; }
[ -e "$build/serve-http.so" ] || { echo "needs a build with libmicrohttpd"; exit 77; }
prometheus=$("$rigs/../../tools/debian-package" prometheus)
llama=$("$rigs/../../tools/conda-package" --with-dependencies llama.cpp=9222=cpu_mkl_h261e0c4_0)
export PATH="$prometheus/usr/bin:$PATH" PYTHONPATH="$rigs/prometheus"
promtool test rules "$rigs/inference/rules-test.yml"
exec "$build/tests/sim/simulate" two_sockets -- \
    python3 -B "$rigs/inference/tokens.py" "$build" "$llama/bin/llama-server"
