#include "library/sources/common/rapl.h"

#include "library/base/clock.h"

#include <stdio.h>

/*
 * The highest powers are far above any TDP, which turbo exceeds. The lowest are 0 for whatever can
 * be gated off, and else below a laptop's deepest idle.
 */
static const struct {
    const char *kind, *leaf;
    double min_watts, max_watts;
} zones[] = {
    [JT_RAPL_PACKAGE] = {"cpu", "", 0.01, 1000},   [JT_RAPL_CORES] = {"cpu", "/cores", 0, 1000},
    [JT_RAPL_UNCORE] = {"cpu", "/uncore", 0, 500}, [JT_RAPL_DRAM] = {"mem", "", 0.01, 500},
    [JT_RAPL_PSYS] = {NULL, NULL, 0.1, 10000},     [JT_RAPL_ONE_CORE] = {NULL, NULL, 0, 1000},
    [JT_RAPL_OTHER] = {NULL, NULL, 0, 10000},
};

enum jt_rapl_zone jt_rapl_subzone_named(const char *name)
{
    if (jt_equal(name, "core"))
        return JT_RAPL_CORES;
    if (jt_equal(name, "uncore"))
        return JT_RAPL_UNCORE;
    return jt_equal(name, "dram") ? JT_RAPL_DRAM : JT_RAPL_OTHER;
}

const char *jt_rapl_package_name(struct jtap_probe *probe, unsigned package, unsigned die,
                                 bool several_dies)
{
    return several_dies ? JT_WORDS(probe, "package-%u-die-%u", package, die)
                        : JT_WORDS(probe, "package-%u", package);
}

/* ---- Dies that mirror one counter ----------------------------------------------------------- */

enum {
    CLOSE_JOULES = 20, /* 20 ms at the highest power; real counters span thousands of times that */
    POLL_NS = 250 * 1000,
    MOST_POLLS = 800,
    MOST_UPDATES = 24,
    RISE_PER_GAP = 12, /* so by the last update a mirror may trail by two */
};

static uint64_t rise(uint64_t from, uint64_t to, uint64_t modulus)
{
    return to >= from ? to - from : modulus - from + to;
}

struct comparison {
    uint64_t value; /* of the first counter */
    uint64_t gap;   /* to the second */
};

/* Reads the first counter on both sides of the second, so that a pause of ours is no gap. */
static bool compare(struct jtap_probe *probe, const struct jtap_channel_spec *first,
                    const struct jtap_channel_spec *second, jt_rapl_read *read,
                    struct comparison *result)
{
    uint64_t before, between, after, modulus = first->modulus;

    if (read(probe, first->handle, &before) < 0 || read(probe, second->handle, &between) < 0 ||
        read(probe, first->handle, &after) < 0)
        return false;

    bool inside = rise(before, between, modulus) <= rise(before, after, modulus);

    result->value = after;
    result->gap =
        inside ? 0 : JT_MIN(rise(between, before, modulus), rise(after, between, modulus));
    return true;
}

/* Two views of one counter stay within an update or two of each other as it rises. */
static bool same_counter(struct jtap_probe *probe, const struct jtap_channel_spec *first,
                         const struct jtap_channel_spec *second, jt_rapl_read *read)
{
    double joules_per_count = (double)JT_MAX(first->scale_num, 1) / (double)first->scale_den;
    struct comparison last = {0};
    uint64_t risen = 0;
    unsigned updates = 0;
    bool started = false;

    if (first->modulus != second->modulus)
        return false;
    for (unsigned poll = 0; poll < MOST_POLLS && updates < MOST_UPDATES; poll++) {
        struct comparison now;

        if (poll > 0)
            nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
        if (!compare(probe, first, second, read, &now))
            continue;
        if (!started && (double)now.gap * joules_per_count > CLOSE_JOULES)
            return false;
        if (started && now.value != last.value) {
            risen += rise(last.value, now.value, first->modulus);
            updates++;
        }
        if (risen > 0 && now.gap <= risen / RISE_PER_GAP)
            return true;
        last = now;
        started = true;
    }
    /* Without movement only equality is evidence, and any counter may start at 0. */
    return updates == 0 && last.gap == 0 && last.value != 0;
}

/* ---- Numbering ------------------------------------------------------------------------------ */

struct counters {
    struct jt_rapl_counter *first, *end;
};

static bool in_package(const struct jt_rapl_counter *counter)
{
    return counter->zone != JT_RAPL_PSYS && counter->zone != JT_RAPL_OTHER;
}

static uint64_t place_of(const struct jt_rapl_counter *counter)
{
    return (uint64_t)counter->package << 32 | counter->die;
}

/* The counter that stands for the die after `previous` in order of hardware ids, or NULL. */
static struct jt_rapl_counter *next_die(struct counters all, const struct jt_rapl_counter *previous)
{
    struct jt_rapl_counter *next = NULL;

    for (struct jt_rapl_counter *counter = all.first; counter < all.end; counter++) {
        if (!in_package(counter) || (previous && place_of(counter) <= place_of(previous)))
            continue;
        if (!next || place_of(counter) < place_of(next) ||
            (place_of(counter) == place_of(next) && counter->zone < next->zone))
            next = counter;
    }
    return next;
}

static bool comparable(const struct jt_rapl_counter *counter)
{
    return counter->zone == JT_RAPL_PACKAGE && !counter->unreadable;
}

static unsigned number_for(struct jtap_probe *probe, struct counters all,
                           const struct jt_rapl_counter *first_in_package,
                           const struct jt_rapl_counter *die, jt_rapl_read *read)
{
    unsigned number = 0;

    for (const struct jt_rapl_counter *earlier = first_in_package; earlier != die;
         earlier = next_die(all, earlier)) {
        if (earlier->die_number < number)
            continue; /* a mirror of one that has been compared */
        if (read && comparable(earlier) && comparable(die) &&
            same_counter(probe, &earlier->spec, &die->spec, read))
            break;
        number++;
    }
    return number;
}

static void number_dies(struct jtap_probe *probe, struct counters all, jt_rapl_read *read)
{
    const struct jt_rapl_counter *first_in_package = NULL;

    for (const struct jt_rapl_counter *die = NULL; (die = next_die(all, die));) {
        if (!first_in_package || first_in_package->package != die->package)
            first_in_package = die;

        unsigned number = number_for(probe, all, first_in_package, die, read);

        for (struct jt_rapl_counter *counter = all.first; counter < all.end; counter++)
            if (place_of(counter) == place_of(die))
                counter->die_number = number;
    }
}

static unsigned socket_of(struct counters all, const struct jt_rapl_counter *counter)
{
    const struct jt_rapl_counter *die = next_die(all, NULL);
    unsigned socket = 0;

    for (const struct jt_rapl_counter *next; die->package < counter->package; die = next) {
        next = next_die(all, die);
        socket += next->package != die->package;
    }
    return socket;
}

static bool has_independent_dies(struct counters all, unsigned package)
{
    for (struct jt_rapl_counter *counter = all.first; counter < all.end; counter++)
        if (in_package(counter) && counter->package == package && counter->die_number > 0)
            return true;
    return false;
}

/* ---- The tree ------------------------------------------------------------------------------- */

/* Each package may offer a psys counter, but there is one platform. */
static bool is_platform(struct counters all, const struct jt_rapl_counter *counter)
{
    for (struct jt_rapl_counter *other = all.first; other < all.end; other++)
        if (other->zone == JT_RAPL_PSYS && other->package < counter->package)
            return false;
    return counter->zone == JT_RAPL_PSYS;
}

static const char *domain_of(struct jtap_probe *probe, struct counters all,
                             const struct jt_rapl_counter *counter)
{
    if (is_platform(all, counter))
        return "platform";
    if (!in_package(counter))
        return JT_WORDS(probe, "sensor/%s", counter->spec.name);

    const char *kind = zones[counter->zone].kind, *leaf = zones[counter->zone].leaf;
    unsigned socket = socket_of(all, counter);

    /* Mirrored dies still have cores of their own, so the hardware's id tells these apart. */
    if (counter->zone == JT_RAPL_ONE_CORE)
        return counter->die ? JT_WORDS(probe, "sensor/cpu%u-die%u-one-core", socket, counter->die)
                            : JT_WORDS(probe, "sensor/cpu%u-one-core", socket);
    if (has_independent_dies(all, counter->package))
        return JT_WORDS(probe, "%s/%u/die%u%s", kind, socket, counter->die_number, leaf);
    return JT_WORDS(probe, "%s/%u%s", kind, socket, leaf);
}

static void add_counter(struct jtap_probe *probe, struct counters all,
                        const struct jt_rapl_counter *counter)
{
    struct jtap_channel_spec spec = counter->spec;
    bool summed = counter->zone == JT_RAPL_PACKAGE || counter->zone == JT_RAPL_DRAM;
    if (!spec.name && !summed)
        return;
    spec.domain = domain_of(probe, all, counter);
    spec.kind = JTAP_KIND_ENERGY;
    spec.scope = counter->zone == JT_RAPL_PSYS ? JTAP_SCOPE_NODE : JTAP_SCOPE_SOCKET;
    spec.point = JTAP_POINT_DC;
    spec.period_ns = JT_MILLISECOND;
    spec.min_watts = zones[counter->zone].min_watts;
    spec.max_watts = zones[counter->zone].max_watts;
    /* Only servers count psys in whole joules. At a tablet's power, `stuck` would take 100 s. */
    if (counter->zone == JT_RAPL_PSYS &&
        JT_MAX(spec.step, 1) * JT_MAX(spec.scale_num, 1) > spec.scale_den / 2)
        spec.min_watts = 20;
    if (counter->unreadable && summed)
        probe->add_part(probe, spec.domain, 0, counter->unreadable);
    if (spec.name)
        jt_add_channel(probe, spec);
}

void jt_rapl_add(struct jtap_probe *probe, struct jt_rapl_counter *counters, size_t count,
                 jt_rapl_read *read)
{
    struct counters all = {counters, counters + count};

    number_dies(probe, all, read);
    for (struct jt_rapl_counter *counter = all.first; counter < all.end; counter++)
        add_counter(probe, all, counter);
}
