/* The table that `jouletap serve` publishes. Its channels give whole tallies, not raw readings. */
#include "library/shm/live.h"

#include "library/base/clock.h"
#include "library/model/splice.h"
#include "library/sources/common/built_in.h"

#include <jouletap/source.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Looking for a new table takes system calls, which a reader in a tight loop must not pay. */
#define LOOKING_INTERVAL_NS (20 * JT_MILLISECOND)

/* One channel. It outlives the table that it was found in. */
struct link {
    struct jt_tally tally; /* first: this is what the meter takes the handle for */
    struct jt_live_entry entry;
    struct jt_splice splice;
    uint64_t epoch; /* that the splice is for */
    long index;     /* in the present table, or negative */
    bool current;   /* the tally is from the latest snapshot */
};

struct live_reader {
    const char *name;
    struct jt_live table;
    struct jt_live_snapshot *snapshot;
    uint32_t sequence;    /* of the latest snapshot */
    int64_t heartbeat_ns; /* the same */
    int64_t next_look_ns;
    struct link *links;
    size_t link_count;
};

static void follow(struct link *link, const struct jt_tally *published, uint64_t epoch)
{
    struct jt_tally next = jt_spliced(&link->splice, *published);

    if (JT_UNLIKELY(epoch != link->epoch || (int64_t)(next.counts - link->tally.counts) < 0 ||
                    next.lost_ns < link->tally.lost_ns)) {
        if (published->until_ns < link->tally.until_ns)
            return;
        link->epoch = epoch;
        link->splice = jt_splice_at(&link->tally, published);
        next = jt_spliced(&link->splice, *published);
    }
    link->tally = next;
    link->current = true;
}

/* If no whole snapshot can be had, the last one stands until it is stale. */
static void refresh(struct live_reader *reader, struct jtap_probe *probe, bool replaced)
{
    uint32_t sequence = jt_live_sequence(&reader->table);

    if ((sequence == reader->sequence && !replaced) ||
        !jt_live_fetch(&reader->table, reader->snapshot))
        return;
    reader->sequence = sequence;
    /* After the fetch, so that a true heartbeat cannot be later. */
    if (jt_live_is_stale(&reader->table, reader->snapshot->heartbeat_ns, probe->now_ns(probe)))
        return;
    reader->heartbeat_ns = reader->snapshot->heartbeat_ns;
    for (struct link *link = reader->links; link < reader->links + reader->link_count; link++) {
        link->current = false;
        if (link->index >= 0)
            follow(link, &reader->snapshot->tallies[link->index], reader->table.description.epoch);
    }
}

/* The entry that measures the very same thing, or -1. */
static long find(const struct jt_live_description *description, const struct jt_live_entry *wanted)
{
    for (size_t i = 0; i < description->entry_count; i++) {
        const struct jt_live_entry *entry = &description->entries[i];

        if (jt_equal(entry->domain, wanted->domain) && jt_equal(entry->covers, wanted->covers) &&
            jt_equal(entry->identity, wanted->identity) && entry->point == wanted->point &&
            (entry->model_error > 0) == (wanted->model_error > 0))
            return (long)i;
    }
    return -1;
}

/* Takes `table` in place of the present one, or closes it. */
static int adopt(struct live_reader *reader, struct jt_live *table)
{
    void *snapshot =
        realloc(reader->snapshot, jt_live_snapshot_size(table->description.entry_count));

    if (!snapshot) {
        jt_live_close(table);
        return -ENOMEM;
    }
    jt_live_close(&reader->table);
    reader->table = *table;
    reader->snapshot = snapshot;
    for (size_t i = 0; i < reader->link_count; i++)
        reader->links[i].index = find(&table->description, &reader->links[i].entry);
    return 0;
}

static void look_again(struct live_reader *reader, struct jtap_probe *probe)
{
    int folder = jt_live_open_folder(probe->sysroot);
    struct jt_live table;

    if (folder < 0)
        return;
    if (jt_live_open(&table, probe->sysroot, folder, reader->name) == 0 &&
        adopt(reader, &table) == 0)
        refresh(reader, probe, true);
    close(folder);
}

static void live_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    struct live_reader *reader = probe->state;

    refresh(reader, probe, false);

    int64_t now_ns = probe->now_ns(probe);
    bool stale = jt_live_is_stale(&reader->table, reader->heartbeat_ns, now_ns);

    if (JT_UNLIKELY(stale || jt_live_is_retired(&reader->table)) &&
        now_ns >= reader->next_look_ns) {
        look_again(reader, probe);
        now_ns = probe->now_ns(probe);
        reader->next_look_ns = now_ns + LOOKING_INTERVAL_NS;
        stale = jt_live_is_stale(&reader->table, reader->heartbeat_ns, now_ns);
    }
    for (size_t i = 0; i < count; i++) {
        const struct link *link = readings[i].handle;

        if (stale)
            readings[i].status = -ETIMEDOUT;
        else if (!link->current || link->tally.health == JT_SILENT)
            readings[i].status = -ENODATA;
    }
}

/* ---- Opening -------------------------------------------------------------------------------- */

static int explain_table(struct jtap_probe *probe, int status, const char *name)
{
    const char *why = jt_status_text(status), *remedy = NULL, *lead = "";

    if (status == -ENOENT) {
        why = "not there: jouletap serve is not running";
    } else if (status == -EKEYREJECTED) {
        why = "not trusted: it must be root's, no link, and writable by nobody else";
    } else if (status == -EPROTONOSUPPORT) {
        why = "from another version of jouletap";
    } else if (status == -EBADMSG) {
        why = "damaged";
    } else if (status == -ESTALE) {
        why = "stale: jouletap serve has stopped";
        remedy = "sudo systemctl restart jouletap";
    } else {
        lead = "unreadable: ";
    }
    return probe->explain(probe, status, remedy, "%s" JT_LIVE_FOLDER "%s%s is %s%s", probe->sysroot,
                          *name ? "/" : "", name, lead, why);
}

static int attach(struct live_reader *reader, struct jtap_probe *probe, int folder,
                  const char *name)
{
    struct jt_live table;
    int status = jt_live_open(&table, probe->sysroot, folder, name);

    if (status || (status = adopt(reader, &table)))
        return status;
    reader->name = name;

    /* A service that was preempted in mid-publication gets a moment to finish. */
    for (int tries = 0; !jt_live_fetch(&reader->table, reader->snapshot); tries++) {
        if (tries == 20 || jt_live_is_retired(&reader->table))
            return -EBADMSG;
        nanosleep(&(struct timespec){.tv_nsec = JT_MILLISECOND}, NULL);
    }
    reader->heartbeat_ns = reader->snapshot->heartbeat_ns;
    return jt_live_is_stale(&reader->table, reader->heartbeat_ns, probe->now_ns(probe)) ? -ESTALE
                                                                                        : 0;
}

static void add_link(struct live_reader *reader, struct jtap_probe *probe, size_t index)
{
    const struct jt_live_entry *entry = &reader->table.description.entries[index];
    struct link *link = &reader->links[reader->link_count++];

    *link = (struct link){.tally = reader->snapshot->tallies[index],
                          .entry = *entry,
                          .epoch = reader->table.description.epoch,
                          .index = (long)index,
                          .current = true};

    const struct jtap_channel_spec spec = {
        .name = entry->domain,
        .label = entry->model_error > 0
                     ? entry->label
                     : JT_WORDS(probe, "%s from %s",
                                entry->flags & JT_LIVE_INTEGRATED ? "integrated" : "counted",
                                entry->channel),
        .identity = *entry->identity ? entry->identity : NULL,
        .handle = link,
        .domain = entry->domain,
        .covers = entry->covers,
        .scale_den = JT_LIVE_COUNTS_PER_JOULE,
        .step = entry->step,
        .period_ns = entry->period_ns,
        .min_watts = entry->min_watts,
        .max_watts = entry->max_watts,
        .rated_watts = entry->rated_watts,
        .model_error = entry->model_error,
        .model_below = entry->model_below,
        .kind = JTAP_KIND_ENERGY,
        .scope = (enum jtap_scope)entry->scope,
        .point = (enum jtap_point)entry->point,
        .traits = JT_TRAIT_RELAYED | JTAP_TRAIT_OWN_ZERO | JTAP_TRAIT_INTERMITTENT |
                  (entry->flags & JT_LIVE_SHARED ? JTAP_TRAIT_SHARED : 0U),
    };

    jt_add_channel(probe, spec);
}

static int describe(struct live_reader *reader, struct jtap_probe *probe)
{
    const struct jt_live_description *description = &reader->table.description;
    int status = 0;

    reader->links = probe->alloc(probe, (description->entry_count + 1) * sizeof *reader->links);
    if (!reader->links)
        return -ENOMEM;
    for (size_t i = 0; i < description->entry_count; i++) {
        const struct jt_live_entry *entry = &description->entries[i];

        if (!(entry->flags & JT_LIVE_ABSENT) &&
            !(entry->model_error > 0 && probe->open_flags & JTAP_OPEN_MEASURED_ONLY))
            add_link(reader, probe, i);
    }
    for (size_t i = 0; i < description->part_count && status == 0; i++)
        status =
            probe->add_part(probe, description->parts[i].name, 0, description->parts[i].reason);
    for (size_t i = 0; i < description->source_count; i++)
        if (description->sources[i].error == ETIMEDOUT)
            probe->explain(probe, -ETIMEDOUT, NULL, "the service's source %s did not answer",
                           description->sources[i].name);
    return status;
}

static int open_table(struct jtap_probe *probe, bool fast_if_allowed)
{
    int folder = jt_live_open_folder(probe->sysroot);

    if (folder < 0)
        return explain_table(probe, folder, "");

    struct live_reader *reader = probe->state = probe->alloc(probe, sizeof *reader);
    int status = reader && fast_if_allowed ? attach(reader, probe, folder, JT_LIVE_FAST) : -ENOMEM;

    if (reader && status)
        status = attach(reader, probe, folder, JT_LIVE_PUBLIC);
    close(folder);
    return status ? explain_table(probe, status, JT_LIVE_PUBLIC) : describe(reader, probe);
}

static int live_open(struct jtap_probe *probe)
{
    return open_table(probe, true);
}

static int public_open(struct jtap_probe *probe)
{
    return open_table(probe, false);
}

static void live_close(struct jtap_probe *probe)
{
    struct live_reader *reader = probe->state;

    if (!reader)
        return;
    jt_live_close(&reader->table);
    free(reader->snapshot);
}

const char *jt_live_source_total(const struct jtap_probe *probe)
{
    return ((const struct live_reader *)probe->state)->table.description.total;
}

JTAP_SOURCE(live, .summary = "the sensors that jouletap serve reads for every user",
            .open = live_open, .read = live_read, .close = live_close);

const struct jtap_source jt_public_live_source = {.abi = JTAP_SOURCE_ABI,
                                                  .size = sizeof(struct jtap_source),
                                                  .name = "live",
                                                  .summary = "the public table of jouletap serve",
                                                  .open = public_open,
                                                  .read = live_read,
                                                  .close = live_close};
