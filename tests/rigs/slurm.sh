#!/bin/sh
# Both plug-ins in a real Slurm: slurmctld, two slurmd, and slurmdbd on MariaDB.
set -eu

build=${1:?usage: slurm.sh BUILD_FOLDER}

if [ ! -e "$build/spank_jouletap.so" ] || grep -q '^JOULETAP_SANITIZE:.*=.' "$build/CMakeCache.txt"; then
    echo "needs a build with Slurm's headers, and without sanitizers"
    exit 77
fi
python3 -B "$(dirname "$0")/slurm/verify.py" "$build"
python3 -B "$(dirname "$0")/slurm/steps.py" "$build"
exec python3 -B "$(dirname "$0")/slurm/shared.py" "$build"
