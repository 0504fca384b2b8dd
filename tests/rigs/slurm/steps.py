"""Without PrologFlags=Contain, a job's steps have each joule once."""

import sys

from cluster import isolate, wait_for
from verify import PARTS, Site, check_joules, failures

SCRIPT = "sleep 2; srun -n1 --overlap sleep 3 & srun -n1 --overlap sleep 3; wait"
WATTS = 200


def main() -> None:
    isolate()
    site = Site(sys.argv[1])
    settings = (site.folder / "slurm.conf").read_text()
    site.write("slurm.conf", settings.replace("PrologFlags=Contain", ""))
    with site:
        site.serve("n1")
        before = site.truth("n1", *PARTS)
        site.run("sbatch", "-w", "n1", "--wrap", SCRIPT)
        site.await_end()
        outer = site.truth("n1", *PARTS) - before
        sacct = ("sacct", "-nP", "-j1", "-o", "State")
        wait_for("sacct", lambda: site.run(*sacct).stdout.split() == ["COMPLETED"] * 4)
        text = site.run("sacct", "-nP", "-j1", "-o", "ConsumedEnergyRaw").stdout
        job, script, *steps = map(float, text.split())
        check_joules("the script and its steps", script + sum(steps), 5 * WATTS, outer)
        check_joules("the script, before them", script, 2 * WATTS, outer - 3 * WATTS)
        check_joules("the job, which Slurm gives its steps'", job, sum(steps), sum(steps))
        if failures:
            raise AssertionError(failures)


if __name__ == "__main__":
    main()
