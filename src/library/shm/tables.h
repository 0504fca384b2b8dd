/*
 * The part of a run's segment in which markers count. It starts zeroed, and only pages that are
 * touched cost memory. Counts only rise, also when a slot changes hands, so any number of
 * collectors can follow them. The program may overwrite any of it: check every index.
 */
#ifndef JT_SHM_TABLES_H
#define JT_SHM_TABLES_H

#include "library/base/event.h"
#include "library/model/charge.h"

#include <stdalign.h>
#include <stddef.h>

enum {
    /* Here region 0 is the root of the tree, and slot 0 is that of `jouletap mark`. */
    JT_REGION_COUNT = JT_REGIONS_MAX + 1,
    JT_SLOT_COUNT = JT_THREADS_MAX + 1,
    JT_SCRIPT_SLOT = 0,
    JT_SCRIPT_SLOTS = 512, /* scripts that run beside the first have slots below this */
    JT_TRACE_LENGTH = 16384,
    JT_LOGGED_SLOTS = 128, /* more threads are not visited often enough for their logs to last */
    JT_LOG_LENGTH = 512,
    JT_LABEL_MAX = 127,
    JT_CACHE_LINE = 128,
    JT_OFFERED_GPUS_MAX = 128,
};

/* Text that is written once. Whoever sees `written` sees it whole. */
struct jt_label {
    char text[JT_LABEL_MAX + 1];
    _Atomic uint32_t written;
};

struct jt_marked_region {
    alignas(64) struct jt_label name; /* markers compare it, which is quicker within one line */
    _Atomic uint32_t parent;          /* valid once the name is written */
    _Atomic uint32_t unit_key;
    struct jt_label unit;
    _Atomic uint32_t has_tail; /* valid once the name is written */
};

/* One thread's use of one region. */
struct jt_count {
    _Atomic uint64_t time; /* a stopwatch: see below */
    _Atomic uint64_t calls;
    _Atomic double work;
};

struct jt_slot {
    alignas(JT_CACHE_LINE) _Atomic uint32_t owner; /* its process's ticket, or 0 */
    _Atomic uint32_t region_limit;                 /* above every region that it has counted */
    _Atomic int64_t changed_ns;                    /* when its latest marker was */
    _Atomic int32_t pid, tid;
    _Atomic uint64_t events_written, events_read, events_dropped;
    _Atomic uint64_t pid_space;
    _Atomic uint32_t role;          /* enum jt_thread_role */
    _Atomic uint32_t home;          /* the script's region in which its process began to mark */
    _Atomic uint32_t script_region; /* the innermost, if it is a parallel script's */
    _Atomic uint32_t last_owner;    /* stays once the thread has gone */
    _Atomic int32_t rank_pid;       /* see regions/audience.h */
    _Atomic uint32_t logged;        /* entries in its log so far */
};

/* An open region. */
struct jt_frame {
    int64_t began_ns;
    uint32_t region;
    uint32_t counted; /* the same, or 0 if it was opened before a fork() */
    uint32_t repeats; /* recursive calls that took no frame of their own */
    uint16_t traced;
    uint16_t phase; /* it ends when the next phase begins */
};

struct jt_stack {
    uint32_t depth;
    uint64_t ignored;                         /* open regions beyond the limits */
    struct jt_frame frames[JT_DEPTH_MAX + 1]; /* the first is what the others nest under */
};

/* A GPU that some rank sees. See meter/ranks.h. */
struct jt_offered_gpu {
    _Atomic uint64_t key; /* of its identity; claimed in order */
    struct jt_label covers, identity;
    struct jt_label domain;    /* written last */
    _Atomic int64_t period_ns; /* 0 unless a rank passes its readings on */
    _Atomic uint64_t microjoules;
    _Atomic uint32_t unreadable, shared;
};

/* A rank that has offered GPUs. Its descendants see the same. */
struct jt_viewer {
    _Atomic uint32_t ticket; /* written last */
    _Atomic int32_t pid;
    _Atomic uint64_t sees; /* a bit for each of the first JT_AUDIENCES_MAX that were offered */
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): static programs know this order
struct jt_tables {
    /* Set by collectors, and read by every marker. */
    _Atomic int64_t long_call_ns; /* a call of this length is worth a reading at each edge */
    _Atomic uint32_t tracing;
    char rest_of_line[JT_CACHE_LINE - sizeof(int64_t) - sizeof(uint32_t)];

    struct jt_event bell;
    _Atomic int64_t rung_ns;
    _Atomic int64_t rings_paid_until_ns;
    _Atomic uint32_t tickets;
    _Atomic uint32_t slot_limit;    /* above every slot that has been used */
    _Atomic uint32_t script_region; /* the innermost of `script` */
    _Atomic uint32_t ranks;         /* that are running on the node, if anybody counts them */
    _Atomic uint64_t troubles[JT_TROUBLE_KINDS];
    struct jt_label examples[JT_TROUBLE_KINDS];
    struct jt_stack script;
    struct jt_offered_gpu gpus[JT_OFFERED_GPUS_MAX];
    _Atomic uint32_t viewer_count; /* may pass the array's end */
    struct jt_viewer viewers[JT_THREADS_MAX];

    struct jt_slot slots[JT_SLOT_COUNT];
    _Atomic uint64_t keys[JT_REGION_COUNT]; /* of parent and name; claimed in order */
    struct jt_marked_region regions[JT_REGION_COUNT];
    struct jt_counts {
        alignas(JT_CACHE_LINE) struct jt_count of[JT_REGION_COUNT];
    } counts[JT_SLOT_COUNT];

    /* The shell that holds `script`, how many frames it took over, and whether '&' began it. */
    int32_t script_shell;
    uint32_t script_base;
    uint32_t script_in_background;
    struct jt_stack parallel_scripts[JT_SCRIPT_SLOTS];

    /* Rings of each thread's latest changes of innermost region. Nobody waits for their reader. */
    alignas(JT_CACHE_LINE) _Atomic uint32_t logs[JT_LOGGED_SLOTS][JT_LOG_LENGTH];
};

static inline struct jt_stack *jt_script_stack(struct jt_tables *tables, uint32_t slot)
{
    return slot == JT_SCRIPT_SLOT ? &tables->script
                                  : &tables->parallel_scripts[slot % JT_SCRIPT_SLOTS];
}

/* A ring of events for each slot. */
struct jt_traces {
    _Atomic uint64_t events[JT_SLOT_COUNT][JT_TRACE_LENGTH];
};

/*
 * A stopwatch is one word, so that a reader needs no lock. The lowest bit says that it is running.
 * The others hold its nanoseconds, less the time when it was started if it is.
 */
static inline uint64_t jt_stopwatch_started(uint64_t watch, int64_t now_ns)
{
    return (watch - 2 * (uint64_t)now_ns) | 1;
}

static inline uint64_t jt_stopwatch_stopped(uint64_t watch, int64_t now_ns)
{
    return watch & 1 ? watch - 1 + 2 * (uint64_t)now_ns : watch;
}

/* An entry of a log has the region, and above it two seconds' worth of the time. */
enum {
    JT_LOG_REGION_BITS = 11,
    JT_LOG_TIME_SHIFT = 10, /* about microseconds */
};

static inline uint32_t jt_log_entry(uint32_t region, int64_t now_ns)
{
    return (uint32_t)(now_ns >> JT_LOG_TIME_SHIFT) << JT_LOG_REGION_BITS | region;
}

/* An event is one word too: its kind, then either depth, region and time, or pid and tid. */
enum jt_event_kind {
    JT_EVENT_BEGIN,
    JT_EVENT_END,
    JT_EVENT_THREAD,
};

enum {
    JT_EVENT_DEPTH_SHIFT = 2,
    JT_EVENT_REGION_SHIFT = 8,
    JT_EVENT_TIME_SHIFT = 19, /* leaves hours, and the reader knows roughly when it was */
    JT_EVENT_PID_SHIFT = 2,
    JT_EVENT_TID_SHIFT = 33,
};

/* For words that have one writer, or that order nothing. */
#define JT_PEEK(word) atomic_load_explicit(&(word), memory_order_relaxed)
#define JT_POKE(word, value) atomic_store_explicit(&(word), value, memory_order_relaxed)

/* One process's view. */
/* What a region's name has beyond its label. These lie after the traces. */
struct jt_name_tails {
    char of[JT_REGION_COUNT][JT_NAME_MAX - JT_LABEL_MAX];
};

struct jt_mapping {
    struct jt_tables *tables;
    struct jt_name_tails *tails;
    struct jt_traces *traces; /* NULL until asked for */
    int fd;                   /* negative once let go */
};

/* False if `path` is not this user's segment, or has no tables. */
bool jt_mapping_open(struct jt_mapping *mapping, const char *path);

/* For a process that has no room to map the tables: tells the run that its markers are missing. */
void jt_tables_note_unfollowed(const char *path);
void jt_mapping_add_traces(struct jt_mapping *mapping);
/* Gives up the descriptor, and keeps the memory and the locks. */
void jt_mapping_let_go(struct jt_mapping *mapping);
void jt_mapping_close(struct jt_mapping *mapping);

/* Set in a ticket that has no lock. */
#define JT_UNWATCHED (UINT32_C(1) << 31)

/* Owners that are no process. */
#define JT_SCRIPT_TICKET UINT32_MAX
#define JT_REAPER_TICKET (UINT32_MAX - 1)

/*
 * A number for this process. It is alive for as long as the mapping lasts, which the kernel sees
 * to on exit, exec() and a crash alike, in any PID namespace.
 */
uint32_t jt_ticket_take(const struct jt_mapping *mapping);
bool jt_ticket_is_alive(const struct jt_mapping *mapping, uint32_t ticket);

/* Waits until no other process works on the script's stack. It is ours until the mapping closes. */
void jt_script_lock(const struct jt_mapping *mapping);

/* Cuts long text short. */
void jt_label_write(struct jt_label *label, const char *text);
/* False, and "", if it has not been written. */
bool jt_label_read(const struct jt_label *label, char text[JT_LABEL_MAX + 1]);

/* The same for a region's name, which may be longer than a label. */
void jt_region_name_write(const struct jt_mapping *mapping, uint32_t region, const char *name);
void jt_region_name_read(const struct jt_mapping *mapping, uint32_t region,
                         char name[JT_NAME_MAX + 1]);

/* Always a lower number, except for the root. */
static inline uint32_t jt_parent_of(const struct jt_tables *tables, uint32_t region)
{
    uint32_t parent = JT_PEEK(tables->regions[region].parent);

    return parent < region ? parent : 0;
}

#endif
