#!/bin/sh
# The examples for PyTorch, Hugging Face's Trainer and Lightning, alone and under torchrun, against
# the truth of simulated hosts. The frameworks are conda-forge's, and no model is downloaded.
set -eu

JOULETAP_BUILD=${1:?usage: training.sh BUILD_FOLDER}
root=$(cd "$(dirname "$0")/../.." && pwd)

[ "$(uname -m)" = x86_64 ] || { echo "needs x86_64"; exit 77; }
[ -e "$JOULETAP_BUILD/python/jouletap" ] || { echo "needs the Python package"; exit 77; }
FRAMEWORKS=$("$root/tools/conda-package" --with-dependencies \
    pytorch-cpu=2.13.0 transformers=5.9.0 accelerate=1.13.0 lightning=2.6.6 tensorboardx)
export JOULETAP_BUILD FRAMEWORKS
"$JOULETAP_BUILD/tests/sim/simulate" two_sockets true # exits with 77 without FUSE

cd "$root/tests/rigs/training"
exec "$root/tests/jobs/side-by-side" frameworks.Alone frameworks.Distributed
