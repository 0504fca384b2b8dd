/* jouletap report on a generated job: its time, its memory, and both at ten times the nodes. */
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    NODES = 10000
};

static bool make_job(const char *folder, int nodes)
{
    char run[200];

    snprintf(run, sizeof run,
             "hosts=n[1-%d] list=n[1-%d] nodes=%d job=1 step=0 local=64 machine=node seconds=60",
             nodes, nodes, nodes);
    return cost_of(COMMAND(MAKE_JOB, folder, run), NULL);
}

static bool cost_of_report(const char *folder, const char *option, struct cost *cost)
{
    return cost_of(COMMAND(JOULETAP_COMMAND, "report", folder, option, option + strlen("--")),
                   cost);
}

void bench_merge(void)
{
    char folder[] = "/var/tmp/jouletap-XXXXXX"; /* not in memory */
    struct cost small, large, page;

    if (!mkdtemp(folder) || chdir(folder) < 0)
        skip("cannot write in /var/tmp");

    bool done = make_job("small", NODES / 10) && make_job("large", NODES) &&
                cost_of_report("small", "--json", &small) &&
                cost_of_report("large", "--json", &large) &&
                cost_of_report("large", "--html", &page);

    cost_of(COMMAND("rm", "-rf", folder), NULL);
    if (!done)
        die("the job", "it could not be made or reported");
    ROW("CPU for `report` on 10,000 nodes", "s", large.seconds, .target = AT_MOST(10, UNITS));
    ROW("The same with `--html`", "s", page.seconds, .target = AT_MOST(10, UNITS));
    ROW("CPU a node", "µs", large.seconds * 1e6 / NODES,
        .floor = {small.seconds * 1e7 / NODES, "among 1,000"}, .target = AT_MOST(1.5, FLOOR));
    ROW("Most resident", "MB", JT_MAX(large.megabytes, page.megabytes),
        .target = AT_MOST(256, UNITS));
}
