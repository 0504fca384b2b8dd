#!/bin/sh
# Whole jobs under Open MPI, MPICH and Slurm, against the truth of simulated hosts.
set -eu

JOULETAP_BUILD=${1:?usage: jobs.sh BUILD_FOLDER}
export JOULETAP_BUILD
cd "$(dirname "$0")/../jobs"

for program in mpirun.openmpi mpiexec.mpich; do
    command -v $program >/dev/null || { echo "needs $program"; exit 77; }
done
"$JOULETAP_BUILD/tests/sim/simulate" two_sockets true # exits with 77 without FUSE

# Side by side, as all mostly wait.
PYTHONPATH=../rigs/slurm python3 -B with_slurm.py "$JOULETAP_BUILD" &
status=0
./side-by-side with_mpi.Totals "with_mpi.Mishaps with_mpi.Profiles with_mpi.Comparisons" || status=$?
slurm_status=0
wait $! || slurm_status=$?
# On its own, as it keeps two CPUs busy.
./side-by-side with_hpcc || status=$?
exit $((status ? status : slurm_status))
