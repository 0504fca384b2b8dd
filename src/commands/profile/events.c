#include "commands/profile/events.h"

#include "commands/profile/registers.h"
#include "library/base/error.h"
#include "library/base/grow.h"
#include "library/base/sysroot.h"
#include "library/sources/common/topology.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define PARANOID "kernel.perf_event_paranoid"

/* PERF_FORMAT_LOST, of Linux 6.0. Without it, a loss is told only with the CPU's next record. */
#define COUNTS_LOST (1 << 4)

enum {
    /* What the kernel lets any user lock for each online CPU, and enough for a few samples. */
    LARGEST_RING_BYTES = 512 << 10,
    SMALLEST_RING_BYTES = 64 << 10,
    RANKS_WITH_LARGEST_RINGS = 8,
    RECORD_WORDS_MAX = (UINT16_MAX + 1) / sizeof(uint64_t),
};

/* Events that children inherit need a buffer for each CPU. */
struct jt_ring {
    int fd;
    struct perf_event_mmap_page *page;
    size_t mapped_bytes;
    uint64_t tail;
};

struct jt_ring_entry {
    int64_t at_ns;
    const struct jt_ring *ring;
    uint64_t position;
};

/* ---- Opening -------------------------------------------------------------------------------- */

static int refuse(int status)
{
    char level[16] = "";

    jt_path_text(level, sizeof level, "", "/proc/sys/kernel/perf_event_paranoid");
    if (status == -EMFILE)
        return jt_fail(status, "profile needs a descriptor for each CPU: raise 'ulimit -Hn'");
    if (status != -EACCES && status != -EPERM)
        return jt_fail(status, "this kernel cannot sample stacks (perf_event_open: %s)",
                       jt_status_text(status));
    if (strtol(level, NULL, 10) > 2)
        return jt_fail(status,
                       "perf events are forbidden, as " PARANOID " is %s: "
                       "run 'sudo sysctl " PARANOID "=2'",
                       level);
    return jt_fail(status, "perf events are forbidden. " PARANOID " must be 2 or less, and no "
                           "seccomp filter or security module may forbid perf_event_open: "
                           "in Docker, add '--cap-add PERFMON'");
}

static int open_on(struct jt_perf_events *events, int pid, int cpu, int64_t period_ns)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = (uint64_t)period_ns,
        .sample_type =
            PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .read_format = events->old_kernel ? 0 : COUNTS_LOST,
        .sample_regs_user = JT_REGISTER_MASK,
        .sample_stack_user = JT_STACK_COPY_BYTES,
        .disabled = true,
        .enable_on_exec = true,
        .inherit = true,
        .exclude_kernel = events->user_only,
        .exclude_hv = true,
        .exclude_callchain_kernel = true,
        .mmap = true,
        .mmap2 = true,
        .comm = true,
        .comm_exec = true,
        .task = true,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
    long fd = syscall(SYS_perf_event_open, &attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    bool *concession = errno == EINVAL ? &events->old_kernel : &events->user_only;

    if (fd >= 0 || (errno != EINVAL && errno != EACCES) || *concession)
        return fd < 0 ? -errno : (int)fd;
    *concession = true;
    return open_on(events, pid, cpu, period_ns);
}

static void unmap_rings(struct jt_perf_events *events)
{
    for (size_t i = 0; i < events->ring_count; i++) {
        struct jt_ring *ring = &events->rings[i];

        if (ring->page)
            munmap(ring->page, ring->mapped_bytes);
        ring->page = NULL;
    }
}

static int map_rings(struct jt_perf_events *events, size_t bytes)
{
    for (struct jt_ring *ring = events->rings; ring < events->rings + events->ring_count; ring++) {
        ring->mapped_bytes = (size_t)sysconf(_SC_PAGESIZE) + bytes;

        void *memory =
            mmap(NULL, ring->mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);

        if (memory == MAP_FAILED)
            return -errno;
        ring->page = memory;
    }
    return 0;
}

/* All shrink alike, so that the first CPUs do not take what the last ones need. */
static int map_largest_rings(struct jt_perf_events *events, int ranks)
{
    size_t bytes = LARGEST_RING_BYTES;
    int status = 0;

    /* Each rank has a ring on every CPU, which comes to gigabytes on a large node. */
    for (; ranks > RANKS_WITH_LARGEST_RINGS && bytes > SMALLEST_RING_BYTES; ranks /= 2)
        bytes /= 2;
    for (; bytes >= SMALLEST_RING_BYTES; bytes /= 2) {
        status = map_rings(events, bytes);
        if (status == 0)
            return 0;
        unmap_rings(events);
    }
    return jt_fail(status,
                   "cannot lock memory for stack samples (%s): raise 'ulimit -l' or "
                   "kernel.perf_event_mlock_kb",
                   jt_status_text(status));
}

/* The kernel opens a process's events on offline CPUs too, but grants no memory for them. */
static void find_online_cpus(struct jt_cpu_set *online)
{
    cpu_set_t allowed[JT_MOST_CPUS / CPU_SETSIZE];
    char list[4096];

    if (jt_path_text(list, sizeof list, "", "/sys/devices/system/cpu/online") <= 0 ||
        !jt_cpu_set_mark(online, list, true))
        for (long cpu = JT_MIN(sysconf(_SC_NPROCESSORS_CONF), JT_MOST_CPUS); cpu > 0; cpu--)
            online->has[cpu - 1] = true;
    /* In an LXC container that file numbers the CPUs anew. */
    if (sched_getaffinity(0, sizeof allowed, allowed) == 0)
        for (size_t cpu = 0; cpu < JT_MOST_CPUS; cpu++)
            online->has[cpu] |= CPU_ISSET_S(cpu, sizeof allowed, allowed) != 0;
}

int jt_perf_events_open(struct jt_perf_events *events, int pid, int64_t period_ns, int ranks)
{
    struct jt_cpu_set online = {0};
    struct rlimit files;
    size_t capacity = 0;

    if (!JT_REGISTER_MASK)
        return jt_fail(-ENOTSUP, "profile knows the stacks of x86-64, AArch64 and POWER only");
    /* The command has been forked already, and keeps its own limit. */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    find_online_cpus(&online);
    for (int cpu = 0; cpu < JT_MOST_CPUS; cpu++) {
        if (!online.has[cpu])
            continue;
        if (!jt_grow(&events->rings, &capacity, events->ring_count + 1, sizeof *events->rings))
            return jt_fail_memory();

        int fd = open_on(events, pid, cpu, period_ns);

        if (fd >= 0)
            events->rings[events->ring_count++] = (struct jt_ring){.fd = fd};
        else if (fd != -ENODEV)
            return refuse(fd);
    }
    return events->ring_count ? map_largest_rings(events, ranks) : refuse(-ENODEV);
}

uint64_t jt_perf_events_lost(const struct jt_perf_events *events)
{
    struct {
        uint64_t count, lost;
    } totals;
    uint64_t lost = 0;

    for (size_t i = 0; i < events->ring_count; i++)
        if (read(events->rings[i].fd, &totals, sizeof totals) == sizeof totals)
            lost += totals.lost;
    return JT_MAX(lost, events->told_lost);
}

void jt_perf_events_close(struct jt_perf_events *events)
{
    unmap_rings(events);
    for (size_t i = 0; i < events->ring_count; i++)
        close(events->rings[i].fd);
    free(events->rings);
    free(events->entries);
    *events = (struct jt_perf_events){0};
}

/* ---- Records, as perf_event_open(2) lays them out ------------------------------------------- */

struct record {
    struct perf_event_header header;
    union {
        struct {
            uint32_t pid, tid;
            uint64_t time, abi;
            /* The registers; the stack's room in bytes; that room; how much of it is used. */
        } sample;
        struct {
            uint32_t pid, tid;
            uint64_t start, length, offset, device, inode, generation, protection;
            /* The file's name. */
        } map;
        struct {
            uint32_t pid, tid;
            /* The name. */
        } comm;
        struct {
            uint32_t pid, parent;
        } task;
        struct {
            uint64_t id, count;
        } lost;
    };
};

#define AFTER(record, part) ((const void *)(&(record)->part + 1))

static struct jt_snapshot snapshot_of(const struct record *record)
{
    const uint64_t native = PERF_SAMPLE_REGS_ABI_64, *registers = AFTER(record, sample);
    const uint64_t *room = registers + JT_REGISTER_COUNT;

    if (record->sample.abi != native)
        return (struct jt_snapshot){0};
    return (struct jt_snapshot){registers, (const unsigned char *)(room + 1),
                                *room ? room[1 + *room / sizeof *room] : 0};
}

/* False for what nobody needs to hear of. */
static bool decode(struct jt_perf_event *event, const struct record *record, uint64_t *lost)
{
    event->pid = record->task.pid;
    switch (record->header.type) {
    case PERF_RECORD_SAMPLE:
        event->kind = JT_PERF_SAMPLE;
        event->snapshot = snapshot_of(record);
        event->in_kernel =
            (record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
        return true;
    case PERF_RECORD_MMAP2:
        event->kind = JT_PERF_MAP;
        event->start = record->map.start;
        event->length = record->map.length;
        event->offset = record->map.offset;
        event->inode = record->map.inode ^ record->map.generation << 32;
        event->name = AFTER(record, map);
        return true;
    case PERF_RECORD_COMM:
        event->kind = JT_PERF_EXEC;
        event->name = AFTER(record, comm);
        return record->header.misc & PERF_RECORD_MISC_COMM_EXEC;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        event->kind = record->header.type == PERF_RECORD_FORK ? JT_PERF_START : JT_PERF_EXIT;
        event->parent = record->task.parent;
        return true;
    case PERF_RECORD_LOST:
        *lost += record->lost.count;
        return false;
    default:
        return false;
    }
}

/* ---- Draining ------------------------------------------------------------------------------- */

/* Records are whole words, so no word is split by the ring's end. */
static const void *word_at(const struct jt_ring *ring, uint64_t position)
{
    return (const char *)ring->page + ring->page->data_offset + position % ring->page->data_size;
}

static const struct record *record_at(const struct jt_ring *ring, uint64_t position,
                                      uint64_t spare[RECORD_WORDS_MAX])
{
    const struct perf_event_header *header = word_at(ring, position);
    size_t before_end = ring->page->data_size - position % ring->page->data_size;

    if (header->size <= before_end)
        return (const struct record *)header;
    memcpy(spare, header, before_end);
    memcpy((char *)spare + before_end, word_at(ring, 0), header->size - before_end);
    return (const struct record *)spare;
}

static bool gather(struct jt_perf_events *events, size_t *count, struct jt_ring *ring,
                   int64_t until_ns)
{
    /* Pairs with the kernel's barrier: who sees the head sees the records before it. */
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);

    while (ring->tail < head) {
        const struct perf_event_header *header = word_at(ring, ring->tail);
        size_t time_offset = header->type == PERF_RECORD_SAMPLE
                                 ? offsetof(struct record, sample.time)
                                 : header->size - sizeof(int64_t);
        const int64_t *at_ns = word_at(ring, ring->tail + time_offset);

        if (*at_ns > until_ns)
            break;
        if (!jt_grow(&events->entries, &events->entry_capacity, *count + 1,
                     sizeof *events->entries))
            return false;
        events->entries[(*count)++] = (struct jt_ring_entry){*at_ns, ring, ring->tail};
        ring->tail += header->size;
    }
    return true;
}

static int by_time(const void *left, const void *right)
{
    const struct jt_ring_entry *a = left, *b = right;

    if (a->at_ns != b->at_ns)
        return a->at_ns < b->at_ns ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

bool jt_perf_events_drain(struct jt_perf_events *events, int64_t until_ns,
                          void (*take)(void *context, const struct jt_perf_event *event),
                          void *context)
{
    uint64_t spare[RECORD_WORDS_MAX];
    size_t count = 0;

    for (size_t i = 0; i < events->ring_count; i++)
        if (!gather(events, &count, &events->rings[i], until_ns))
            return false;
    if (count == 0)
        return true;
    qsort(events->entries, count, sizeof *events->entries, by_time);
    for (size_t i = 0; i < count; i++) {
        const struct jt_ring_entry *entry = &events->entries[i];
        struct jt_perf_event event = {.at_ns = entry->at_ns};

        if (decode(&event, record_at(entry->ring, entry->position, spare), &events->told_lost))
            take(context, &event);
    }
    /* Pairs with the kernel's load: it overwrites nothing that was still being read. */
    for (size_t i = 0; i < events->ring_count; i++)
        __atomic_store_n(&events->rings[i].page->data_tail, events->rings[i].tail,
                         __ATOMIC_RELEASE);
    return true;
}
