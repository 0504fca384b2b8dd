#include "library/shm/live.h"

#include "library/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC "JTAPLIVE"
#define DAY_NS (86400 * JT_SECOND)
/* Sums and differences of a few such times cannot overflow. */
#define LATEST_NS (UINT64_C(1) << 60)

enum {
    VERSION = 2,
    FETCH_TRIES = 256
};

struct fixed {
    char magic[8];
    uint32_t version;
    uint32_t generation;
    uint64_t epoch;
    int64_t interval_ns;
    uint32_t entry_count, part_count, source_count;
    uint32_t reserved[5];
    char total[128];
};

/* The snapshot is followed by the entries, the parts and the sources. */
struct jt_live_header {
    struct fixed fixed;
    _Atomic uint32_t sequence; /* odd while the snapshot is being written */
    _Atomic uint32_t retired;
    /* The widest word that every machine loads at once without writing to it. */
    _Atomic unsigned long snapshot[];
};

_Static_assert(sizeof(struct jt_live_header) == 200 && sizeof(struct jt_tally) == 96 &&
                   sizeof(struct jt_live_entry) == 968,
               "another layout needs another version");

static size_t records_offset(const struct jt_live_description *description)
{
    return sizeof(struct jt_live_header) + jt_live_snapshot_size(description->entry_count);
}

static size_t records_size(const struct jt_live_description *description)
{
    return description->entry_count * sizeof *description->entries +
           description->part_count * sizeof *description->parts +
           description->source_count * sizeof *description->sources;
}

static bool fits(const struct jt_live_description *description)
{
    return description->entry_count <= JT_LIVE_MOST && description->part_count <= JT_LIVE_MOST &&
           description->source_count <= JT_LIVE_MOST;
}

static int map(struct jt_live *table, int fd, int protection)
{
    size_t size = records_offset(&table->description) + records_size(&table->description);
    void *shared = mmap(NULL, size, protection, MAP_SHARED, fd, 0);

    if (shared == MAP_FAILED)
        return -errno;
    table->shared = shared;
    table->size = size;
    return 0;
}

/* Gives the description the file's records, in one block. */
static int copy_records(struct jt_live *table)
{
    struct jt_live_description *description = &table->description;

    description->entries = malloc(records_size(description) + 1);
    if (!description->entries)
        return -ENOMEM;
    memcpy(description->entries, (char *)table->shared + records_offset(description),
           records_size(description));
    description->parts = (void *)(description->entries + description->entry_count);
    description->sources = (void *)(description->parts + description->part_count);
    return 0;
}

void jt_live_close(struct jt_live *table)
{
    if (table->shared)
        munmap(table->shared, table->size);
    free(table->description.entries);
    *table = (struct jt_live){0};
}

/* ---- Reading -------------------------------------------------------------------------------- */

static bool is_trusted(const struct stat *file, const char *sysroot)
{
    return (file->st_uid == 0 || (*sysroot && file->st_uid == geteuid())) &&
           !(file->st_mode & (S_IWGRP | S_IWOTH));
}

int jt_live_open_folder(const char *sysroot)
{
    char path[PATH_MAX];
    struct stat folder;

    if (snprintf(path, sizeof path, "%s" JT_LIVE_FOLDER, sysroot) >= (int)sizeof path)
        return -ENAMETOOLONG;

    int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);

    if (fd < 0)
        return -errno;
    if (fstat(fd, &folder) == 0 && S_ISDIR(folder.st_mode) && is_trusted(&folder, sysroot))
        return fd;
    close(fd);
    return -EKEYREJECTED;
}

#define ENDS(text) ((text)[sizeof(text) - 1] == '\0')

static bool entry_is_sound(const struct jt_live_entry *entry)
{
    return ENDS(entry->domain) && ENDS(entry->covers) && ENDS(entry->channel) &&
           ENDS(entry->identity) && ENDS(entry->label) && entry->period_ns > 0 &&
           entry->period_ns <= DAY_NS && entry->min_watts >= 0 &&
           entry->max_watts > entry->min_watts && entry->max_watts < 1e12 &&
           entry->rated_watts >= 0 && entry->rated_watts < 1e12 && entry->model_error >= 0 &&
           entry->model_error < 1e3 && entry->model_below >= 0 &&
           entry->model_below <= entry->model_error;
}

static bool records_are_sound(const struct jt_live_description *description)
{
    bool sound = ENDS(description->total);

    for (size_t i = 0; i < description->entry_count; i++)
        sound &= entry_is_sound(&description->entries[i]);
    for (size_t i = 0; i < description->part_count; i++)
        sound &= ENDS(description->parts[i].name) && ENDS(description->parts[i].reason);
    for (size_t i = 0; i < description->source_count; i++)
        sound &= ENDS(description->sources[i].name);
    return sound;
}

static int load(struct jt_live *table, const char *sysroot, int fd)
{
    struct jt_live_description *description = &table->description;
    struct fixed fixed;
    struct stat file;

    if (fstat(fd, &file) || !S_ISREG(file.st_mode) || !is_trusted(&file, sysroot))
        return -EKEYREJECTED;
    if (pread(fd, &fixed, sizeof fixed, 0) != (ssize_t)sizeof fixed ||
        memcmp(fixed.magic, MAGIC, sizeof fixed.magic) != 0)
        return -EBADMSG;
    if (fixed.version != VERSION)
        return -EPROTONOSUPPORT;
    *description = (struct jt_live_description){.epoch = fixed.epoch,
                                                .generation = fixed.generation,
                                                .interval_ns = fixed.interval_ns,
                                                .entry_count = fixed.entry_count,
                                                .part_count = fixed.part_count,
                                                .source_count = fixed.source_count};
    memcpy(description->total, fixed.total, sizeof fixed.total);
    /* Touching a mapping beyond the end of its file is fatal. */
    if (!fits(description) || fixed.interval_ns <= 0 || fixed.interval_ns > DAY_NS ||
        file.st_size != (off_t)(records_offset(description) + records_size(description)))
        return -EBADMSG;

    int status = map(table, fd, PROT_READ);

    if (status == 0)
        status = copy_records(table);
    return status == 0 && !records_are_sound(description) ? -EBADMSG : status;
}

int jt_live_open(struct jt_live *table, const char *sysroot, int folder, const char *name)
{
    int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    *table = (struct jt_live){0};
    if (fd < 0)
        return errno == ELOOP ? -EKEYREJECTED : -errno;

    int status = load(table, sysroot, fd);

    close(fd);
    if (status)
        jt_live_close(table);
    return status;
}

uint32_t jt_live_sequence(const struct jt_live *table)
{
    /* Pairs with the publication's last store: who sees that also sees every word. */
    return atomic_load_explicit(&table->shared->sequence, memory_order_acquire);
}

static bool snapshot_is_sound(const struct jt_live_snapshot *snapshot, size_t count)
{
    uint64_t times = (uint64_t)snapshot->heartbeat_ns;

    for (const struct jt_tally *tally = snapshot->tallies; count--; tally++) {
        times |= (uint64_t)(tally->until_ns | tally->blur_ns | tally->lost_ns);
        if (tally->until_ns > snapshot->heartbeat_ns || tally->lost_ns > snapshot->heartbeat_ns ||
            tally->counts_high || tally->health > JT_CONTRADICTED ||
            !(tally->doubt_joules >= 0 && tally->doubt_joules < 1e30 && tally->latest_watts >= 0 &&
              tally->latest_watts < 1e30F))
            return false;
    }
    return times < LATEST_NS;
}

bool jt_live_fetch(const struct jt_live *table, struct jt_live_snapshot *snapshot)
{
    struct jt_live_header *shared = table->shared;
    size_t count = table->description.entry_count;
    size_t words = jt_live_snapshot_size(count) / sizeof(long);

    for (int tries = 0; tries < FETCH_TRIES; tries++) {
        uint32_t sequence = jt_live_sequence(table);

        if (sequence % 2)
            continue;
#pragma GCC unroll 8
        for (size_t i = 0; i < words; i++) {
            unsigned long word = atomic_load_explicit(&shared->snapshot[i], memory_order_acquire);

            memcpy((char *)snapshot + i * sizeof word, &word, sizeof word);
        }
        if (atomic_load_explicit(&shared->sequence, memory_order_relaxed) == sequence)
            return snapshot_is_sound(snapshot, count);
    }
    return false;
}

bool jt_live_is_retired(const struct jt_live *table)
{
    return atomic_load_explicit(&table->shared->retired, memory_order_relaxed);
}

bool jt_live_is_stale(const struct jt_live *table, int64_t heartbeat_ns, int64_t now_ns)
{
    /* A heartbeat from the future is of another clock, as in a time namespace. */
    return now_ns - heartbeat_ns > 3 * table->description.interval_ns + 200 * JT_MILLISECOND ||
           heartbeat_ns - now_ns > JT_MILLISECOND;
}

/* ---- Writing -------------------------------------------------------------------------------- */

JT_HOT void jt_live_publish(struct jt_live *table, const struct jt_live_snapshot *snapshot)
{
    struct jt_live_header *shared = table->shared;
    size_t words = jt_live_snapshot_size(table->description.entry_count) / sizeof(long);
    uint32_t writing = atomic_load_explicit(&shared->sequence, memory_order_relaxed) | 1;

    atomic_store_explicit(&shared->sequence, writing, memory_order_relaxed);
    for (size_t i = 0; i < words; i++) {
        unsigned long word;

        memcpy(&word, (const char *)snapshot + i * sizeof word, sizeof word);
        /* Pairs with the fetch of each word: who sees it also sees the odd sequence. */
        atomic_store_explicit(&shared->snapshot[i], word, memory_order_release);
    }
    atomic_store_explicit(&shared->sequence, writing + 1, memory_order_release);
}

void jt_live_retire(struct jt_live *table)
{
    atomic_store_explicit(&table->shared->retired, true, memory_order_relaxed);
}

static char *append(char *end, const void *records, size_t size)
{
    return size ? mempcpy(end, records, size) : end;
}

static int fill(struct jt_live *table, int fd, const struct jt_live_description *description)
{
    struct fixed fixed = {.version = VERSION,
                          .generation = description->generation,
                          .epoch = description->epoch,
                          .interval_ns = description->interval_ns,
                          .entry_count = (uint32_t)description->entry_count,
                          .part_count = (uint32_t)description->part_count,
                          .source_count = (uint32_t)description->source_count};
    /* With the room claimed now, a full file system is an error and not a SIGBUS. */
    int status =
        -posix_fallocate(fd, 0, (off_t)(records_offset(description) + records_size(description)));

    table->description = *description;
    table->description.entries = NULL;
    if (status || (status = map(table, fd, PROT_READ | PROT_WRITE)))
        return status;
    memcpy(fixed.magic, MAGIC, sizeof fixed.magic);
    memcpy(fixed.total, description->total, sizeof fixed.total);
    table->shared->fixed = fixed;

    char *end = (char *)table->shared + records_offset(description);

    end =
        append(end, description->entries, description->entry_count * sizeof(struct jt_live_entry));
    end = append(end, description->parts, description->part_count * sizeof(struct jt_live_part));
    append(end, description->sources, description->source_count * sizeof(struct jt_live_source));
    return copy_records(table);
}

static int install(int fd, const char *draft, const struct jt_live_place *place)
{
    bool failed = (place->for_group && fchown(fd, (uid_t)-1, place->group)) ||
                  fchmod(fd, place->for_group ? 0440 : 0444) ||
                  renameat(place->folder, draft, place->folder, place->name);

    return failed ? -errno : 0;
}

int jt_live_create(struct jt_live *table, const struct jt_live_place *place,
                   const struct jt_live_description *description,
                   const struct jt_live_snapshot *first)
{
    static const char draft[] = "draft";

    *table = (struct jt_live){0};
    if (!fits(description))
        return -E2BIG;
    unlinkat(place->folder, draft, 0);

    int fd = openat(place->folder, draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0)
        return -errno;

    int status = fill(table, fd, description);

    if (status == 0) {
        jt_live_publish(table, first);
        status = install(fd, draft, place);
    }
    close(fd);
    if (status) {
        unlinkat(place->folder, draft, 0);
        jt_live_close(table);
    }
    return status;
}
