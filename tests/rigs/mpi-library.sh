#!/bin/sh
# libjouletap-mpi under Open MPI, MPICH and MPI's standard ABI on simulated hosts, and the OMPT tool.
set -eu

JOULETAP_BUILD=${1:?usage: mpi-library.sh BUILD_FOLDER}
export JOULETAP_BUILD
cd "$(dirname "$0")/../mpi"

# Debian has no MPI with the standard ABI.
MPICH_5=$(../../tools/conda-package --with-dependencies mpich=5)
export MPICH_5

# The MPIs may have been installed since the build was configured.
if [ ! -e "$JOULETAP_BUILD/libjouletap-mpi-mpich.so" ] || [ ! -e "$JOULETAP_BUILD/libjouletap-mpi-abi.so" ]; then
    cmake "-DMPIABI_MPICC=$MPICH_5/bin/mpicc_abi" "$JOULETAP_BUILD" >/dev/null
    cmake --build "$JOULETAP_BUILD" >/dev/null
fi
exec ../jobs/side-by-side test_library.Mpich "test_library.OpenMpi test_library.OpenMp" test_abis
