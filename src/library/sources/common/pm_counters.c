#include "library/sources/common/pm_counters.h"

#include "library/base/clock.h"
#include "library/base/parse.h"
#include "library/base/util.h"

#include <errno.h>

enum {
    MOST_ATTEMPTS = 3,
    MOST_WATTS = 20000, /* several times any node's supply */
};

/* "873 W" on XC, "873 W 1734094386309238 us" on EX, or a bare number. */
static int read_one(struct jtap_probe *probe, struct jt_pm_counter *counter, uint64_t *value)
{
    char text[64];
    long length = probe->read_bytes(counter->file, text, sizeof text - 1, 0);

    if (length <= 0)
        return length < 0 ? (int)length : -ENODATA;
    text[length] = '\0';
    counter->stamp_us = 0;

    const char *rest = jt_parse_u64(text, value);

    if (!rest || !strchr(" \n", *rest))
        return -EBADMSG;
    rest += strspn(rest, " ");

    size_t unit_length = strcspn(rest, " \n");
    uint64_t stamp;

    if (counter->unit && unit_length && (unit_length > 1 || *rest != counter->unit))
        return -EBADMSG;
    rest = jt_parse_u64(rest + unit_length, &stamp);
    if (rest && jt_after(rest, " us"))
        counter->stamp_us = stamp;
    return 0;
}

/* 0 if it cannot be read. */
static uint64_t number_in(struct jtap_probe *probe, struct jtap_file *file)
{
    uint64_t value;

    return file && probe->read_number(file, &value) == 0 ? value : 0;
}

/* If scans keep overtaking the reads, the last values stand: each is right, if not of one scan. */
static uint64_t read_one_scan(struct jtap_probe *probe, const struct jt_pm_node *node,
                              struct jtap_reading *readings, size_t count)
{
    struct jtap_file *freshness = count > 1 ? node->freshness : NULL;
    uint64_t before, after = number_in(probe, freshness);
    int attempts = 0;

    do {
        before = after;
        for (size_t i = 0; i < count; i++)
            readings[i].status = read_one(probe, readings[i].handle, &readings[i].value);
        after = number_in(probe, freshness);
    } while (after != before && ++attempts < MOST_ATTEMPTS);
    return after;
}

/*
 * Stamps come from the controller's clock, which may be set apart from this machine's or count
 * from its boot. Returns 0 for one that is not a fresh scan's by this machine's clock.
 */
static int64_t age_of(struct jt_pm_node *node, uint64_t stamp_us, int64_t wall_ns)
{
    if (stamp_us == 0 || node->clock_is_off)
        return 0;
    if (wall_ns < 0 || stamp_us > (uint64_t)(wall_ns / JT_MICROSECOND)) {
        node->clock_is_off = true;
        return 0;
    }

    int64_t age_ns = wall_ns - (int64_t)stamp_us * JT_MICROSECOND;

    return age_ns <= 2 * node->period_ns ? JT_MAX(age_ns, 1) : 0;
}

/* A new `startup` need not zero the counters: a small rise on a large count is the old count. */
static bool has_restarted(const struct jt_pm_node *node, struct jt_pm_counter *counter,
                          uint64_t value, uint64_t startup, int64_t now_ns)
{
    uint64_t rise = value - counter->last_value;
    bool carried_on =
        value >= counter->last_value && rise <= counter->last_value &&
        (double)rise <= MOST_WATTS * jt_seconds(now_ns - counter->last_ns + node->period_ns);
    bool new_startup = startup && counter->last_startup && startup != counter->last_startup;

    counter->last_value = value;
    counter->last_ns = now_ns;
    if (startup)
        counter->last_startup = startup;
    return new_startup && !carried_on;
}

void jt_pm_read(struct jtap_probe *probe, struct jt_pm_node *node, struct jtap_reading *readings,
                size_t count)
{
    uint64_t scan = read_one_scan(probe, node, readings, count);
    uint64_t startup = number_in(probe, node->startup);
    int64_t now_ns = probe->now_ns(probe);
    int64_t wall_ns = now_ns + (jt_clock_read(CLOCK_REALTIME) - jt_clock_read(CLOCK_MONOTONIC));
    bool same_scan = scan && scan == node->scan;

    if (scan && !same_scan) {
        node->scan = scan;
        node->scan_ns = now_ns;
    }
    for (size_t i = 0; i < count; i++) {
        struct jt_pm_counter *counter = readings[i].handle;

        if (readings[i].status < 0)
            continue;
        readings[i].age_ns = age_of(node, counter->stamp_us, wall_ns);
        /* A controller that has stopped scanning leaves its last watts standing. */
        if (counter->unit == 'W' && same_scan && !readings[i].age_ns)
            readings[i].age_ns = JT_MAX(now_ns - node->scan_ns, 1);
        if (counter->unit == 'J')
            readings[i].restarted =
                has_restarted(node, counter, readings[i].value, startup, now_ns);
    }
}
