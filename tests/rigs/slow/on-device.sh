#!/bin/sh
# Usage: on-device.sh BUILD
#
# Tries tests/gpu/on-device itself, against the stand-ins. Their speed says nothing of a GPU's, so
# only the checks of energy must pass.
set -eu

build=$(cd "${1:?usage: on-device.sh BUILD}" && pwd)
gpu=$(cd "$(dirname "$0")/../../gpu" && pwd)
fakes=$build/tests/gpu

"$build/tests/sim/simulate" eight_gpus true # exits with 77 without FUSE
report=$(LD_LIBRARY_PATH=$fakes/fakes:$fakes/cuda:$fakes/cupti PYTHONPATH=$gpu/frameworks \
    "$build/tests/sim/simulate" eight_gpus -- "$gpu/on-device" --build "$build" --scale 0.4) || :
echo "$report"
for line in 'ok *hot: ' 'ok *cool: ' 'slows the program' 'GetSamples is finer' 'of a core' \
    'ok *on_gpu.py' 'ok *under --gpu'; do
    echo "$report" | grep -q "$line"
done
