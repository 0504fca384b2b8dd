#include "commands/serve/metrics/buckets.h"

#include "library/base/util.h"

#include <stdlib.h>

/* So that two cgroups of like power do not take turns at a bucket. */
#define OUSTING_FACTOR 4
/* For a server to see a new series at 0. A long pause's energy would seem to come all at once. */
#define LONGEST_WAIT_NS (JT_BUCKET_TENURE_NS / 2)

static const struct jt_metric cgroup_energy = {"jouletap_cgroup_energy_joules_total",
                                               "A cgroup's modelled share of the energy. Shares "
                                               "are disjoint; (idle) and (rest) complete them."};

/* The label's text. Paths that would look alike there share a bucket, or the series would clash. */
static void name_of(const char *path, char name[JT_BUCKET_NAME_SIZE])
{
    size_t length = 0;

    while (*path && length + JT_LONGEST_LABEL_CHARACTER + sizeof "..." <= JT_BUCKET_NAME_SIZE)
        length += jt_label_character(&path, name + length);
    snprintf(name + length, sizeof "...", "%s", *path ? "..." : "");
}

static int compare(const struct jt_bucket *bucket, const char *name, const struct jt_owner *owner)
{
    int order = strcmp(bucket->name, name);

    return order ? order : memcmp(&bucket->owner, owner, sizeof *owner);
}

/* The first bucket that does not sort before these. */
static size_t place_of(const struct jt_buckets *buckets, const char *name,
                       const struct jt_owner *owner)
{
    size_t low = 0, high = buckets->count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (compare(&buckets->named[middle], name, owner) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void close_bucket(struct jt_buckets *buckets, size_t index)
{
    struct jt_bucket *bucket = &buckets->named[index];

    free(bucket->name);
    memmove(bucket, bucket + 1, (--buckets->count - index) * sizeof *bucket);
}

/* Makes room for a cgroup that used this much in one lap, if it far outdoes the weakest. */
static bool oust(struct jt_buckets *buckets, double joules)
{
    double least = joules / OUSTING_FACTOR * JT_BUCKET_TENURE_NS / (double)buckets->lap_ns;
    size_t weakest = buckets->count;

    for (size_t i = 0; i < buckets->count; i++) {
        const struct jt_bucket *bucket = &buckets->named[i];

        if (bucket->recent_joules < least &&
            buckets->now_ns - bucket->opened_ns >= JT_BUCKET_TENURE_NS) {
            least = bucket->recent_joules;
            weakest = i;
        }
    }
    if (weakest == buckets->count)
        return false;
    close_bucket(buckets, weakest);
    return true;
}

static struct jt_bucket *open_bucket(struct jt_buckets *buckets, const char *name,
                                     const struct jt_owner *owner, double joules)
{
    if (joules == 0 || (buckets->count == JT_MOST_BUCKETS && !oust(buckets, joules)))
        return NULL;

    size_t index = place_of(buckets, name, owner);
    struct jt_bucket *bucket = &buckets->named[index];
    char *copy = strdup(name);

    if (!copy)
        return NULL;
    memmove(bucket + 1, bucket, (buckets->count++ - index) * sizeof *bucket);
    *bucket = (struct jt_bucket){.name = copy, .owner = *owner, .opened_ns = buckets->now_ns};
    return bucket;
}

/* Neither NaN nor a rounding error may make a counter fall. */
static double gain(double joules)
{
    return joules > 0 ? joules : 0;
}

void jt_buckets_lap(struct jt_buckets *buckets, int64_t now_ns, double idle_joules,
                    double rest_joules)
{
    buckets->lap_ns = JT_MAX(1, JT_MIN(now_ns - buckets->now_ns, JT_BUCKET_TENURE_NS));
    buckets->now_ns = now_ns;
    buckets->idle_joules += gain(idle_joules);
    buckets->rest_joules += gain(rest_joules);
    for (size_t i = buckets->count; i-- > 0;) {
        buckets->named[i].recent_joules *= 1 - (double)buckets->lap_ns / JT_BUCKET_TENURE_NS;
        if (now_ns - buckets->named[i].seen_ns > JT_BUCKET_TENURE_NS)
            close_bucket(buckets, i);
    }
}

void jt_buckets_add(struct jt_buckets *buckets, const char *path, const struct jt_owner *owner,
                    double joules)
{
    char name[JT_BUCKET_NAME_SIZE];

    name_of(path, name);
    joules = gain(joules);

    size_t index = place_of(buckets, name, owner);
    struct jt_bucket *bucket = &buckets->named[index];

    if (index == buckets->count || compare(bucket, name, owner) != 0)
        bucket = open_bucket(buckets, name, owner, joules);
    if (!bucket) {
        buckets->rest_joules += joules;
        return;
    }
    bucket->joules += joules;
    bucket->recent_joules += joules;
    bucket->seen_ns = buckets->now_ns;
}

static const char *label(const char *text)
{
    return *text ? text : NULL;
}

static void expose(struct jt_exposition *exposition, const char *name, const struct jt_owner *owner,
                   double joules, bool estimated)
{
    jt_expose(exposition, &cgroup_energy, joules,
              JT_LABELS("cgroup", name, "estimated", estimated ? "true" : "false", "method",
                        "model", "namespace", label(owner->pod_namespace), "pod", label(owner->pod),
                        "container", label(owner->container), "slurm_job", label(owner->slurm_job),
                        "user", label(owner->user)));
}

/*
 * Prometheus counts a series' rise from its first sample. So a series shows 0 until each server has
 * seen it so, and then its joules to all alike. This is the time after which such series began.
 */
static int64_t seen_by_all_ns(const struct jt_buckets *buckets)
{
    int64_t latest_ns = 0, seen_ns = INT64_MAX;

    for (size_t i = 0; i < JT_MOST_SCRAPERS; i++) {
        const struct jt_scraper *scraper = &buckets->scrapers[i];

        latest_ns = JT_MAX(latest_ns, scraper->scraped_ns);
        if (buckets->now_ns < scraper->awaited_until_ns)
            seen_ns = JT_MIN(seen_ns, scraper->scraped_ns);
    }
    return latest_ns && buckets->now_ns - latest_ns < LONGEST_WAIT_NS ? JT_MIN(seen_ns, latest_ns)
                                                                      : INT64_MAX;
}

/* A client that has come only once is not waited for. It takes the place of the longest absent. */
static void note_scrape(struct jt_buckets *buckets, uint64_t client)
{
    struct jt_scraper *scraper = buckets->scrapers;

    for (size_t i = 1; i < JT_MOST_SCRAPERS && scraper->client != client; i++)
        if (buckets->scrapers[i].client == client ||
            buckets->scrapers[i].scraped_ns < scraper->scraped_ns)
            scraper = &buckets->scrapers[i];

    int64_t pause_ns = scraper->client == client ? buckets->now_ns - scraper->scraped_ns : 0;

    *scraper = (struct jt_scraper){client, buckets->now_ns,
                                   buckets->now_ns + JT_MIN(2 * pause_ns, LONGEST_WAIT_NS)};
}

void jt_buckets_expose(struct jt_buckets *buckets, uint64_t client,
                       struct jt_exposition *exposition, bool estimated)
{
    static const struct jt_owner nobody;
    int64_t seen_ns = seen_by_all_ns(buckets);

    if (buckets->idle_joules > 0) /* else it is unknown, and lies in the others */
        expose(exposition, "(idle)", &nobody, buckets->idle_joules, estimated);
    expose(exposition, "(rest)", &nobody, buckets->rest_joules, estimated);
    for (size_t i = 0; i < buckets->count; i++) {
        const struct jt_bucket *bucket = &buckets->named[i];

        expose(exposition, bucket->name, &bucket->owner,
               bucket->opened_ns > seen_ns ? 0 : bucket->joules, estimated);
    }
    note_scrape(buckets, client);
}

void jt_buckets_free(struct jt_buckets *buckets)
{
    while (buckets->count)
        close_bucket(buckets, buckets->count - 1);
}
