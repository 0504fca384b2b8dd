#!/bin/sh
# Whole jobs under conda-forge's Open MPI 5 and torchrun, against the truth of simulated hosts.
set -eu

JOULETAP_BUILD=${1:?usage: launchers.sh BUILD_FOLDER}
root=$(cd "$(dirname "$0")/../../.." && pwd)
OPENMPI_PREFIX=$("$root/tools/conda-package" --with-dependencies openmpi=5.0.11)
PYTORCH_PREFIX=$("$root/tools/conda-package" --with-dependencies pytorch-cpu=2.14.1)
export JOULETAP_BUILD OPENMPI_PREFIX PYTORCH_PREFIX
"$JOULETAP_BUILD/tests/sim/simulate" two_sockets true # exits with 77 without FUSE

cd "$root/tests/jobs"
exec ./side-by-side with_conda.OpenMpi with_conda.Torchrun
