/* The machine's side of draws.h. */
#include "sim/draws.h"

#include "library/base/parse.h"
#include "sim/internal.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static struct sim_draws *draws;
static struct rule {
    struct sim_part *part;
    double watts;
} rules[SIM_MOST_DRAWS];
static size_t rule_count;
static uint64_t taken[SIM_DRAWING_THREADS];
static int64_t followed_ns;

static void share_file(struct sim_machine *machine)
{
    const char *path = sim_path(machine, "%s/.draws", sim_sysroot(machine));
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    if (fd < 0 || ftruncate(fd, sizeof *draws))
        sim_die("cannot make %s", path);
    draws = mmap(NULL, sizeof *draws, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (draws == MAP_FAILED)
        sim_die("cannot map %s", path);
    close(fd);
    setenv(SIM_DRAWS_VARIABLE, path, 1);
    setenv("LD_PRELOAD", SIM_DRAWS_LIBRARY, 1);
    /* A sanitizer's runtime would otherwise insist on being loaded first. */
    setenv("ASAN_OPTIONS",
           sim_path(machine, "%s:verify_asan_link_order=0",
                    getenv("ASAN_OPTIONS") ? getenv("ASAN_OPTIONS") : ""),
           1);
}

void sim_draws_add(struct sim_machine *machine, const char *text)
{
    struct rule *rule = &rules[rule_count];
    char part[32];
    int length = 0;

    if (!draws)
        share_file(machine);
    if (rule_count == SIM_MOST_DRAWS ||
        sscanf(text, "%31[^:]:%31[^=]=%n", draws->regions[rule_count], part, &length) != 2 ||
        !length || !jt_parse_double(text + length, &rule->watts))
        sim_die("'%s' is not REGION:PART=WATTS, or one too many", text);
    rule->part = sim_part(machine, part);
    rule_count++;
}

/* An edge that comes late must not change what a sensor has shown. */
void sim_draws_follow(struct sim_machine *machine)
{
    int64_t now_ns = sim_now(machine);

    while (draws) {
        const struct sim_call_edge *first = NULL;
        size_t thread = 0;

        for (size_t i = 0; i < JT_MIN(draws->thread_count, SIM_DRAWING_THREADS); i++) {
            const struct sim_call_edge *edge =
                &draws->logs[i].edges[taken[i] % SIM_DRAW_LOG_LENGTH];

            if (draws->logs[i].written - taken[i] > SIM_DRAW_LOG_LENGTH)
                sim_die("the regions' calls came faster than sensors were read");
            if (taken[i] < draws->logs[i].written && (!first || edge->at_ns < first->at_ns)) {
                first = edge;
                thread = i;
            }
        }
        if (!first || first->at_ns > now_ns)
            break;

        const struct rule *rule = &rules[first->region];
        double watts = rule->part->steps[rule->part->step_count - 1].watts;

        sim_part_set_watts_at(rule->part, watts + first->step * rule->watts,
                              JT_MAX(first->at_ns, followed_ns));
        taken[thread]++;
    }
    followed_ns = now_ns;
}
