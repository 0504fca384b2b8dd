/*
 * Counters for cgroups, of which there is a fixed number however many cgroups come and go. Every
 * joule goes to exactly one bucket and never moves, so all of them only rise.
 */
#ifndef JT_SERVE_METRICS_BUCKETS_H
#define JT_SERVE_METRICS_BUCKETS_H

#include "analysis/attribution/owner.h"
#include "commands/serve/metrics/exposition.h"
#include "library/base/clock.h"

#include <stdbool.h>

enum {
    JT_MOST_BUCKETS = 500, /* a node may have a job on each CPU, or a few hundred containers */
    JT_BUCKET_NAME_SIZE = 256,
    JT_MOST_SCRAPERS = 16,
};

/* A cgroup keeps its bucket at least this long, and this long after its end. */
#define JT_BUCKET_TENURE_NS (300 * JT_SECOND)

struct jt_bucket {
    char *name;
    struct jt_owner owner;
    double joules;
    double recent_joules; /* fades away within about a tenure */
    int64_t opened_ns, seen_ns;
};

struct jt_scraper {
    uint64_t client;
    int64_t scraped_ns;       /* the last lap that it saw, or 0 */
    int64_t awaited_until_ns; /* by its own pace, it will be back before this */
};

/* Starts zeroed. */
struct jt_buckets {
    struct jt_bucket named[JT_MOST_BUCKETS]; /* sorted */
    size_t count;
    double idle_joules, rest_joules;
    int64_t now_ns, lap_ns;
    struct jt_scraper scrapers[JT_MOST_SCRAPERS];
};

/* Begins the lap that ends now, with the energy that belongs to no cgroup. */
void jt_buckets_lap(struct jt_buckets *buckets, int64_t now_ns, double idle_joules,
                    double rest_joules);

/* A cgroup's share of that lap, even if it is 0. The path starts with "/", and holds any bytes. */
void jt_buckets_add(struct jt_buckets *buckets, const char *path, const struct jt_owner *owner,
                    double joules);

/* `estimated`: whether the energy that was shared out is itself an estimate. */
void jt_buckets_expose(struct jt_buckets *buckets, uint64_t client,
                       struct jt_exposition *exposition, bool estimated);

void jt_buckets_free(struct jt_buckets *buckets);

#endif
