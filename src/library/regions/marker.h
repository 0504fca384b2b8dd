/*
 * Markers, with time as an argument. Each thread has a marker, and each process a list of them.
 * session/markers.c keeps one of each for the public calls.
 */
#ifndef JT_REGIONS_MARKER_H
#define JT_REGIONS_MARKER_H

#include "library/shm/tables.h"

#include <pthread.h>

enum {
    JT_PROCESS_INDEX_LENGTH = 4096,
    JT_MARKER_CACHE_BITS = 8,
};

struct jt_marking_process {
    /* The main thread's open region, under which workers nest. It changes often. */
    alignas(JT_CACHE_LINE) _Atomic uint32_t anchor;
    char rest_of_line[JT_CACHE_LINE - sizeof(uint32_t)];

    struct jt_mapping mapping;
    pthread_mutex_t naming;
    bool borrows_mapping;
    uint32_t ticket, home;
    int rank_pid;
    uint64_t pid_space;
    _Atomic uint16_t index[JT_PROCESS_INDEX_LENGTH]; /* regions, by their key */
    /* By region: its last call was too short for readings at its edges. */
    _Atomic bool brief[JT_REGION_COUNT];
    /* By region: it is some worker's outermost, so the main thread is just one more worker in it.
     */
    _Atomic bool teamwork[JT_REGION_COUNT];
    /* By region: a copy of its name that cannot change, so that the address alone tells. */
    const char *_Atomic literals[JT_REGION_COUNT];
    struct jt_addresses {
        uintptr_t from, to;
    } constants;
};

struct jt_marker {
    alignas(JT_CACHE_LINE) struct jt_marking_process *process;
    struct jt_tables *tables;
    struct jt_slot *slot;
    struct jt_count *counts;
    _Atomic uint64_t *events; /* NULL unless tracing */
    _Atomic uint32_t *log;
    bool leads;            /* it is the main thread's */
    uint32_t anchor_depth; /* how many of its frames the workers have been shown */
    struct jt_stack stack;
    /* Regions, by their parent and the address of their name. */
    struct jt_recent {
        uint16_t context, region;
    } recent[1 << JT_MARKER_CACHE_BITS];
    _Atomic uint32_t unread_log[JT_LOG_LENGTH]; /* spares a slot without a log a branch */
};

/* ---- process.c ---------------------------------------------------------------------------------
 */

/* NULL if the segment cannot be used. `spare`, if not NULL, serves if it cannot be opened. */
struct jt_marking_process *jt_marking_process_open(const char *segment_path,
                                                   const struct jt_mapping *spare);
/* To a collector this is the death of the process. */
void jt_marking_process_close(struct jt_marking_process *process);

/* NULL if there is no free slot. */
struct jt_marker *jt_marker_new(struct jt_marking_process *process, bool leads);
/* Has a new main thread's regions nest under those that were open at a fork(). */
void jt_marker_inherit(struct jt_marker *marker, const struct jt_stack *stack);
/* Ends its open regions, and frees its slot. */
void jt_marker_retire(struct jt_marker *marker, int64_t now_ns);

/* The caller of `jouletap mark`. */
struct jt_script_shell {
    int pid;
    bool in_background;
};

/* That shell's marker. All other scripts wait until it is put back. May be NULL. */
struct jt_marker *jt_script_borrow(const char *segment_path, struct jt_script_shell shell,
                                   int64_t now_ns);
void jt_script_put_back(struct jt_marker *marker);

/* ---- marker.c ------------------------------------------------------------------------------- */

void jt_marker_begin(struct jt_marker *marker, const char *name, int64_t now_ns);
void jt_marker_end(struct jt_marker *marker, const char *name, int64_t now_ns);
/* Begins a region that the next phase ends, as does the end of the region around it. */
void jt_marker_phase(struct jt_marker *marker, const char *name, int64_t now_ns);
void jt_marker_work(struct jt_marker *marker, double amount, const char *unit);
/* Ends the regions deeper than `depth`, which should have been ended by name. */
void jt_marker_unwind(struct jt_marker *marker, uint32_t depth, int64_t now_ns);
/* The calls that `from` has open beyond the depth of `to` go on there. */
void jt_marker_move(struct jt_marker *from, struct jt_marker *to, int64_t now_ns);
/* Tells the trace which thread the next events are from. */
void jt_marker_introduce(struct jt_marker *marker);

/* ---- names.c -------------------------------------------------------------------------------- */

bool jt_region_has_name(const struct jt_tables *tables, uint32_t region, const char *name);
/* Finds or makes the region for `name` within `parent`. 0, having said why, if it cannot. */
uint32_t jt_region_find(struct jt_marking_process *process, uint32_t parent, const char *name);
/* The same for a worker's outermost region. */
uint32_t jt_region_find_for_worker(struct jt_marking_process *process, uint32_t anchor,
                                   const char *name);
/* The read-only part of the executable. A library's will not do, since it may be unloaded. */
struct jt_addresses jt_program_constants(void);
/* Keeps the address of the region's name, if that is among the process's `constants`. */
void jt_region_note_literal(struct jt_marking_process *process, uint32_t region, const char *name);
/* Whether the region counts its work in this unit: the first that it was given. */
bool jt_region_takes_unit(struct jt_tables *tables, uint32_t region, const char *unit);

/* `example` may be NULL. */
void jt_note_trouble(struct jt_tables *tables, enum jt_trouble kind, const char *example);

#endif
