#include "commands/serve/metrics/shares.h"

#include "analysis/attribution/census.h"
#include "library/meter/meter.h"
#include "library/meter/observer.h"

#include <errno.h>

enum {
    /* Reaches systemd's services and sessions, Kubernetes's pods and Slurm's jobs. */
    DEPTH = 3,
    /* More than there are buckets, so that those go to the cgroups that use energy. */
    MOST_FOLLOWED = 2000,
};

int jt_shares_open(struct jt_shares *shares, const char *sysroot)
{
    const struct jt_meter_config config = {
        .options = {.size = sizeof config.options,
                    .sources = "live",
                    .sysroot = sysroot,
                    .interval_seconds = 1,
                    .flags = JTAP_OPEN_ALL_GPUS},
        .segment_path = "",
        .sources = (const struct jtap_source *const[]){&jt_public_live_source, NULL},
    };
    const struct jt_census_options options = {.sysroot = sysroot,
                                              .most_cgroups = MOST_FOLLOWED,
                                              .cgroup_depth = DEPTH,
                                              .users = shares->label_users};

    jt_census_close(shares->census);
    jtap_meter_close(shares->meter);
    shares->idle_joules = shares->others_joules = 0;
    shares->meter = jt_meter_open(&config);
    shares->census = shares->meter ? jt_census_open(shares->meter, &options) : NULL;
    return shares->census ? 0 : -errno;
}

/* A deeper container has the path of its ancestor at that depth, and is told apart by its names. */
static void add(struct jt_buckets *buckets, const struct jt_consumer *cgroup, double seconds)
{
    const char *end = cgroup->name;
    char path[PATH_MAX];

    for (unsigned depth = 0; depth < DEPTH && *end; depth++)
        end = strchrnul(end + 1, '/');
    snprintf(path, sizeof path, "%.*s", (int)(end - cgroup->name), cgroup->name);
    jt_buckets_add(buckets, path, cgroup->owner, cgroup->watts * seconds);
}

void jt_shares_lap(struct jt_shares *shares, int64_t now_ns)
{
    const struct jt_census_result *lap = shares->census ? jt_census_step(shares->census) : NULL;

    shares->divided = lap && lap->divided;
    if (!shares->divided)
        return;
    shares->estimated = jt_meter_tree(shares->meter)->total.flags & JTAP_FLAG_ESTIMATED;
    jt_buckets_lap(&shares->buckets, now_ns, lap->idle_joules - shares->idle_joules,
                   lap->cgroups.others_joules - shares->others_joules);
    shares->idle_joules = lap->idle_joules;
    shares->others_joules = lap->cgroups.others_joules;
    for (size_t i = 0; i < lap->cgroups.count; i++)
        add(&shares->buckets, &lap->cgroups.list[i], lap->seconds);
}

void jt_shares_expose(struct jt_shares *shares, uint64_t client, struct jt_exposition *exposition)
{
    if (shares->divided)
        jt_buckets_expose(&shares->buckets, client, exposition, shares->estimated);
}
