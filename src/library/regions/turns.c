#include "library/regions/turns.h"

#include "library/base/clock.h"
#include "library/base/grow.h"
#include "library/base/util.h"

#include <math.h>

_Static_assert(JT_REGION_COUNT <= 1 << JT_LOG_REGION_BITS, "an entry must hold any region");

enum {
    MOST_ROWS = 32,  /* regions with turns in one stretch */
    FULL_LEVEL = 16, /* of a thread that runs */
    MANY_THREADS = 6,
    NO_ROW = 0,
    SPOILT = UINT8_MAX, /* some thread's turns in the region are unknown, so all are left out */
};

/* An entry's time is ambiguous beyond twice this. */
#define LONGEST_STRETCH_NS (500 * JT_MILLISECOND)

/* Only the used parts of its arrays are touched. */
struct jt_turn_reader {
    int64_t slice_ns;
    struct jt_region_turn *turns;
    size_t capacity;
    struct place {
        uint32_t next, region;
    } places[JT_LOGGED_SLOTS];
    uint8_t row_count;
    uint8_t row_of[JT_REGION_COUNT]; /* plus one */
    int32_t changes[MOST_ROWS][JT_SLICES_MAX + 1];
};

struct jt_turn_reader *jt_turn_reader_new(int64_t slice_ns)
{
    struct jt_turn_reader *reader = calloc(1, sizeof *reader);

    if (reader)
        reader->slice_ns = slice_ns;
    return reader;
}

void jt_turn_reader_free(struct jt_turn_reader *reader)
{
    if (reader)
        free(reader->turns);
    free(reader);
}

static uint32_t region_of(uint32_t entry)
{
    return entry & ((1U << JT_LOG_REGION_BITS) - 1);
}

/* Since the beginning of the stretch. */
static int64_t time_of(uint32_t entry, const struct jt_marked_stretch *stretch)
{
    int32_t since = (int32_t)(entry - region_of(entry) - jt_log_entry(0, stretch->from_ns));

    return (int64_t)(since / (1 << JT_LOG_REGION_BITS)) * (1 << JT_LOG_TIME_SHIFT);
}

/* One that mostly sleeps has little of its region's weight. */
static int32_t level_of(const struct jt_thread_use *thread)
{
    double busy = thread->cpus < 0 ? 1 : thread->cpus + thread->queued;

    return (int32_t)lround(jt_clamp(busy * FULL_LEVEL, 1, FULL_LEVEL));
}

static void add_turn(struct jt_turn_reader *reader, const struct jt_marked_stretch *stretch,
                     uint32_t region, uint32_t from, uint32_t to, int32_t level)
{
    if (!region || region >= stretch->region_count || from >= to)
        return;

    uint8_t *row = &reader->row_of[region];

    if (*row == NO_ROW)
        *row = reader->row_count < MOST_ROWS ? ++reader->row_count : SPOILT;
    if (*row == SPOILT)
        return;
    reader->changes[*row - 1][from] += level;
    reader->changes[*row - 1][to] -= level;
}

/* Moves past the stretch. Returns where it was, or the same place if that is overwritten. */
static struct place advance(struct place *place, const struct jt_tables *tables, size_t slot,
                            const struct jt_marked_stretch *stretch)
{
    const struct place before = *place;
    const _Atomic uint32_t *log = tables->logs[slot];
    uint32_t logged = atomic_load(&tables->slots[slot].logged), next = logged;
    int64_t length_ns = stretch->to_ns - stretch->from_ns;
    /* The thread goes on writing while this reads. */
    bool whole = logged - before.next <= JT_LOG_LENGTH * 7 / 8 && length_ns > 0 &&
                 length_ns <= LONGEST_STRETCH_NS;

    while (whole && next != before.next &&
           time_of(JT_PEEK(log[(next - 1) % JT_LOG_LENGTH]), stretch) > length_ns)
        next--;
    if (next != before.next)
        *place = (struct place){next, region_of(JT_PEEK(log[(next - 1) % JT_LOG_LENGTH]))};
    return whole ? before : *place;
}

static void add_log(struct jt_turn_reader *reader, const struct jt_tables *tables, size_t slot,
                    const struct jt_marked_stretch *stretch, struct place place)
{
    uint32_t slices = stretch->turns.slices, from = 0;
    double per_ns = slices / (double)(stretch->to_ns - stretch->from_ns);
    int32_t level = level_of(&stretch->threads[slot]);

    for (; place.next != reader->places[slot].next; place.next++) {
        uint32_t entry = JT_PEEK(tables->logs[slot][place.next % JT_LOG_LENGTH]);
        uint32_t to =
            (uint32_t)jt_clamp((double)time_of(entry, stretch) * per_ns + 0.5, from, slices);

        add_turn(reader, stretch, place.region, from, to, level);
        place.region = region_of(entry);
        from = to;
    }
    add_turn(reader, stretch, place.region, from, slices, level);
}

/* A thread without entries either stayed in one region, or spoils all that it was in. */
static void add_unlogged(struct jt_turn_reader *reader, const struct jt_marked_stretch *stretch,
                         const struct jt_thread_use *thread)
{
    int64_t length_ns = stretch->to_ns - stretch->from_ns;

    for (uint32_t region = 1; region < thread->region_limit; region++) {
        uint8_t row = reader->row_of[region];

        if (row == NO_ROW || row == SPOILT || thread->uses[region].self_ns < length_ns / 1000)
            continue;
        if (thread->uses[region].self_ns > length_ns - length_ns / 1000) {
            add_turn(reader, stretch, region, 0, stretch->turns.slices, level_of(thread));
        } else {
            memset(reader->changes[row - 1], 0, (stretch->turns.slices + 1) * sizeof(int32_t));
            reader->row_of[region] = SPOILT;
        }
    }
}

/* Leaves the row zeroed. If memory runs out, the region has no turns. */
static void collect(struct jt_turn_reader *reader, struct jt_turns *turns, uint32_t region)
{
    int32_t *changes = reader->changes[reader->row_of[region] - 1], level = 0;
    size_t first = turns->count;
    bool has_room = true;

    for (uint32_t slice = 0, from = 0; slice <= turns->slices; slice++) {
        if (!changes[slice])
            continue;
        has_room = has_room && jt_grow(&reader->turns, &reader->capacity, turns->count + 1,
                                       sizeof *turns->list);
        if (level && has_room && slice - from < turns->slices)
            reader->turns[turns->count++] =
                (struct jt_region_turn){region, 0, from, slice, (uint32_t)level};
        level += changes[slice];
        changes[slice] = 0;
        from = slice;
    }
    turns->count = has_room ? turns->count : first;
}

void jt_turns_read(struct jt_turn_reader *reader, const struct jt_tables *tables,
                   struct jt_marked_stretch *stretch)
{
    /* Longer slices let the turns of many threads merge, and their errors average out. */
    int64_t slice_ns = reader->slice_ns * (stretch->thread_count > MANY_THREADS ? 4 : 1);
    int64_t slices = (stretch->to_ns - stretch->from_ns) / slice_ns + 1;
    bool logged[JT_LOGGED_SLOTS] = {0};

    stretch->turns = (struct jt_turns){.slices = (uint32_t)JT_MIN(slices, JT_SLICES_MAX)};
    for (size_t slot = 0; slot < JT_MIN(stretch->thread_count, JT_LOGGED_SLOTS); slot++) {
        struct place before = advance(&reader->places[slot], tables, slot, stretch);

        /* Turns in slices that are too long would be worse than none. */
        logged[slot] = before.next != reader->places[slot].next && slices <= 2 * JT_SLICES_MAX;
        if (logged[slot])
            add_log(reader, tables, slot, stretch, before);
    }
    if (reader->row_count == 0)
        return;
    for (size_t slot = 0; slot < stretch->thread_count; slot++)
        if (slot >= JT_LOGGED_SLOTS || !logged[slot])
            add_unlogged(reader, stretch, &stretch->threads[slot]);
    for (uint32_t region = 1; region < stretch->region_count; region++) {
        if (reader->row_of[region] != NO_ROW && reader->row_of[region] != SPOILT)
            collect(reader, &stretch->turns, region);
        reader->row_of[region] = NO_ROW;
    }
    reader->row_count = 0;
    stretch->turns.list = reader->turns;
}
