"""Whole jobs under a real srun, on two slurmd. Takes the build folder."""

import json
import sys

from cluster import Cluster, isolate

SOCKETS = ("cpu0", "cpu1", "mem0", "mem1")
NODES = ("n1", "n2")

QUIETEN = "for part; do echo 0.01 1<>$JOULETAP_SYSROOT/watts/$part; done; sleep 0.003"
# The last rank of each node starts last, and ends last.
RANK = """#!/bin/sh
[ "$SLURM_LOCALID" = 1 ] && sleep 0.1
exec jouletap run -o job -- sh -c '
    watts=$JOULETAP_SYSROOT/watts/cpu0
    echo 200 1<>$watts
    sleep 0.2
    [ "$SLURM_LOCALID" = 0 ] && exec touch $SLURM_STEP_ID.$SLURM_NODEID
    until [ -e $SLURM_STEP_ID.$SLURM_NODEID ]; do sleep 0.02; done
    echo 0.01 1<>$watts
    sleep 0.003'
"""
SOLVER = """#!/bin/sh
echo 200 1<>$JOULETAP_SYSROOT/watts/cpu0; sleep 0.5
echo 0.01 1<>$JOULETAP_SYSROOT/watts/cpu0; sleep 0.003
"""
BATCH = """#!/bin/sh -e
srun ./rank
srun ./rank
"""


def check(cluster):
    path = f"{cluster.build}:{cluster.environment['PATH']}"
    cluster.write("rank", RANK).chmod(0o755)
    cluster.write("batch", BATCH).chmod(0o755)
    cluster.run("srun", "-N2", "sh", "-c", QUIETEN, "-", "cores0", "cores1", *SOCKETS)
    before = [cluster.truth(node, *SOCKETS) for node in NODES]
    cluster.run("salloc", "-N2", "--ntasks-per-node=2", "./batch", PATH=path)
    truths = [cluster.truth(node, *SOCKETS) - joules for node, joules in zip(NODES, before)]

    job = json.loads(cluster.run("jouletap", "report", "job", "--json", "-", PATH=path).stdout)
    assert [(node["host"], node["ranks"]) for node in job["nodes"]] == [("n1", 2), ("n2", 2)], job
    assert len(job["steps"]) == 2, job
    assert job["warnings"] == [], job
    for found, truth in zip([job, *job["nodes"]], [sum(truths), *truths]):
        assert abs(found["total"]["joules"] / truth - 1) < 0.01, (found, truth)

    mistake = cluster.run("jouletap", "run", "--", "srun", "-N2", "true", PATH=path).stderr
    assert "srun -N2 jouletap run -o job -- true" in mistake, mistake


def check_compare(cluster):
    """After check(), which leaves the nodes quiet. Each draws 200 W while the solver runs on it."""
    path = f"{cluster.build}:{cluster.environment['PATH']}"
    cluster.write("solver", SOLVER).chmod(0o755)
    truth = -sum(cluster.truth(node, *SOCKETS) for node in NODES)
    scan = ["--scan", "N", "1,2", "srun -N{N} jouletap run -- ./solver"]
    result = cluster.run("jouletap", "compare", "-r2", "-w0", "--json", "-", *scan, PATH=path)
    truth += sum(cluster.truth(node, *SOCKETS) for node in NODES)
    one, two = (each["total"]["joules"] for each in json.loads(result.stdout)["results"])
    assert abs(2 * (one + two) / truth - 1) < 0.01, (one, two, truth)
    assert 1.5 < two / one < 2.5, (one, two)


def check_profile(cluster):
    """Each of four ranks spins for 0.5 s, on nodes whose CPUs then draw 150 W."""
    program = f"{cluster.build}/tests/profile/profiled_program"
    jouletap = f"{cluster.build}/jouletap"
    cluster.run("srun", "-N2", "-n4", jouletap, "profile", "-o", "profiled", "--", program, "hot")
    job = json.loads(cluster.run(jouletap, "report", "profiled", "--json", "-").stdout)
    (hot,) = (function for function in job["functions"] if function["name"] == "hot")
    assert abs(hot["cpu_seconds"] - 2) < 0.6, hot
    assert abs(hot["watts"] - 150) < 15, hot
    truth = 150 * sum(node["seconds"] for node in job["nodes"])
    assert truth / 4 < hot["joules"] <= job["profile"]["joules"] < 1.02 * truth, (hot, truth)


isolate()
with Cluster(sys.argv[1], ["two_sockets"] * 2) as started:
    check(started)
    check_compare(started)
    check_profile(started)
print("srun on two nodes: ok")
