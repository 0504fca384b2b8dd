#include "library/regions/harvest.h"

#include "library/base/ancestry.h"
#include "library/base/clock.h"
#include "library/base/util.h"
#include "library/regions/audience.h"
#include "library/regions/offspring.h"
#include "library/regions/trace.h"
#include "library/regions/turns.h"

#include <math.h>
#include <stdlib.h>

/* A stopwatch that is further than this from any possible reading has been overwritten. */
#define SLACK_NS (10 * JT_SECOND)

/* As of the last harvest. */
struct seen {
    uint64_t time, calls;
    double work;
};

struct follower {
    uint32_t owner;
    int rank_pid;
    uint64_t absent;       /* the audiences that this process is not in */
    uint32_t region_limit; /* the length of both arrays */
    struct seen *seen;
    struct jt_region_use *uses;
    struct jt_cpu_gauge cpu;
    struct jt_trace_reader trace;
};

/* The large arrays come last, and only their used parts are touched. */
struct jt_harvester {
    struct jt_mapping mapping;
    struct jt_region_sink sink;
    enum jt_harvest_occasion occasion;
    jt_cpu_clock *cpu_clock;
    struct jt_offspring offspring;
    uint64_t pid_space;
    uint64_t open_audiences; /* a bit for each that no rank has offered, and that all are in */
    int64_t first_ns, now_ns;
    struct jt_marked_stretch stretch;
    struct jt_turn_reader *turns;
    uint32_t slot_count;
    uint32_t ranks; /* at the last harvest */
    uint32_t audience_ranks[JT_AUDIENCES_MAX], earlier_audience_ranks[JT_AUDIENCES_MAX];
    uint32_t seen_alive; /* in this harvest: spares a system call for its next thread */
    struct trouble {
        uint64_t before; /* counted by markers before this run */
        uint64_t found;  /* here */
        uint64_t told;
        char example[JT_LABEL_MAX + 1];
    } troubles[JT_TROUBLE_KINDS];
    bool has_unit[JT_REGION_COUNT];
    uint32_t parents[JT_REGION_COUNT];
    struct follower *followers[JT_SLOT_COUNT];
    struct jt_thread_use threads[JT_SLOT_COUNT];
};

struct jt_harvester *jt_harvester_open(const struct jt_harvest_options *options)
{
    struct jt_harvester *harvester = calloc(1, sizeof *harvester);
    struct jt_turn_reader *turns = jt_turn_reader_new(options->slice_ns);

    if (!harvester || !turns || !jt_mapping_open(&harvester->mapping, options->segment_path)) {
        jt_turn_reader_free(turns);
        free(harvester);
        return NULL;
    }
    harvester->turns = turns;
    harvester->sink = *options->sink;
    harvester->cpu_clock = options->cpu_clock;
    harvester->pid_space = jt_pid_space(0);
    harvester->stretch = (struct jt_marked_stretch){.parents = harvester->parents,
                                                    .region_count = 1,
                                                    .threads = harvester->threads,
                                                    .audience_ranks = harvester->audience_ranks};
    JT_POKE(harvester->mapping.tables->long_call_ns, options->long_call_ns);
    if (options->trace) {
        jt_mapping_add_traces(&harvester->mapping);
        JT_POKE(harvester->mapping.tables->tracing, true);
    }
    return harvester;
}

struct jt_event *jt_harvester_bell(struct jt_harvester *harvester)
{
    return &harvester->mapping.tables->bell;
}

int jt_harvester_audience(struct jt_harvester *harvester, const char *domain)
{
    const struct jt_tables *tables = harvester->mapping.tables;
    int audience = jt_audience_of(tables, domain);

    /* Ranks' offers count up from the first. */
    for (int last = JT_AUDIENCES_MAX; audience == JT_EVERYBODY && last-- > 0;) {
        if (harvester->open_audiences >> last & 1 || atomic_load(&tables->gpus[last].key))
            continue;
        harvester->open_audiences |= UINT64_C(1) << last;
        audience = last;
    }
    return audience;
}

void jt_harvester_close(struct jt_harvester *harvester)
{
    if (!harvester)
        return;
    for (uint32_t slot = 0; slot < harvester->slot_count; slot++) {
        free(harvester->followers[slot]->seen);
        free(harvester->followers[slot]->uses);
        free(harvester->followers[slot]);
    }
    jt_offspring_free(&harvester->offspring);
    jt_turn_reader_free(harvester->turns);
    jt_mapping_close(&harvester->mapping);
    free(harvester);
}

/* ---- Names and troubles --------------------------------------------------------------------- */

static void tell_name(struct jt_harvester *harvester, uint32_t region)
{
    const struct jt_marked_region *marked = &harvester->mapping.tables->regions[region];
    uint32_t parent = harvester->parents[region];
    char name[JT_NAME_MAX + 1], unit[JT_LABEL_MAX + 1];

    jt_region_name_read(&harvester->mapping, region, name);
    harvester->has_unit[region] = jt_label_read(&marked->unit, unit);
    harvester->sink.name(harvester->sink.context, region - 1,
                         &(struct jt_region_name){name, parent ? parent - 1 : JT_NO_REGION,
                                                  harvester->has_unit[region] ? unit : NULL});
}

/* In order, so a process that is stopped while it names a region holds up those after it. */
static void learn_names(struct jt_harvester *harvester, uint32_t limit)
{
    const struct jt_tables *tables = harvester->mapping.tables;

    for (uint32_t region = harvester->stretch.region_count; region < limit; region++) {
        if (!atomic_load(&tables->regions[region].name.written) &&
            harvester->occasion != JT_HARVEST_LAST)
            return;
        harvester->parents[region] = jt_parent_of(tables, region);
        harvester->stretch.region_count++;
        tell_name(harvester, region);
    }
}

static void find_trouble(struct jt_harvester *harvester, enum jt_trouble kind, uint32_t region)
{
    struct trouble *trouble = &harvester->troubles[kind];

    if (harvester->occasion != JT_HARVEST_FIRST && trouble->found++ == 0 && region)
        jt_label_read(&harvester->mapping.tables->regions[region].name, trouble->example);
}

static void tell_troubles(struct jt_harvester *harvester)
{
    const struct jt_tables *tables = harvester->mapping.tables;

    for (unsigned kind = 0; kind < JT_TROUBLE_KINDS; kind++) {
        struct trouble *trouble = &harvester->troubles[kind];
        uint64_t noted = JT_PEEK(tables->troubles[kind]);

        if (harvester->occasion == JT_HARVEST_FIRST)
            trouble->before = noted;

        uint64_t count = noted - trouble->before + trouble->found;

        if (count <= trouble->told)
            continue;
        if (!*trouble->example && !trouble->before)
            jt_label_read(&tables->examples[kind], trouble->example);
        harvester->sink.trouble(harvester->sink.context, kind, count, trouble->example);
        trouble->told = count;
    }
}

/* Whether a region that the slot has open at the end should have been ended. */
static bool is_left_open(struct jt_tables *tables, uint32_t slot)
{
    const struct jt_stack *stack = jt_script_stack(tables, slot);
    uint32_t depth = stack->depth;

    if (JT_PEEK(tables->slots[slot].role) != JT_SCRIPT_THREAD)
        return true;
    for (depth = JT_MIN(depth, JT_DEPTH_MAX); depth > 0; depth--)
        if (stack->frames[depth].counted && !stack->frames[depth].phase)
            return true;
    return false;
}

/* ---- Slots ---------------------------------------------------------------------------------- */

static void add_followers(struct jt_harvester *harvester)
{
    uint32_t limit = atomic_load(&harvester->mapping.tables->slot_limit);

    while (harvester->slot_count < JT_MIN(limit, JT_SLOT_COUNT) &&
           (harvester->followers[harvester->slot_count] = calloc(1, sizeof(struct follower))))
        harvester->slot_count++;
    if (harvester->slot_count < JT_MIN(limit, JT_SLOT_COUNT))
        find_trouble(harvester, JT_TROUBLE_UNFOLLOWED, 0);
}

/* What there is no memory for is picked up later, if there is a later. */
static bool widen(struct follower *follower, uint32_t limit)
{
    if (limit <= follower->region_limit)
        return true;

    struct jt_region_use *uses = realloc(follower->uses, limit * sizeof *uses);
    struct seen *seen = uses ? realloc(follower->seen, limit * sizeof *seen) : NULL;

    if (uses)
        follower->uses = uses;
    if (!seen)
        return false;
    memset(seen + follower->region_limit, 0, (limit - follower->region_limit) * sizeof *seen);
    follower->seen = seen;
    follower->region_limit = limit;
    return true;
}

/* A marker that races with the harvest shifts a little time between stretches, and none is lost. */
static struct jt_region_use take_use(struct jt_harvester *harvester, const struct jt_count *count,
                                     struct seen *seen)
{
    int64_t length_ns = harvester->stretch.to_ns - harvester->stretch.from_ns;
    struct seen now = {jt_stopwatch_stopped(JT_PEEK(count->time), harvester->stretch.to_ns),
                       JT_PEEK(count->calls), JT_PEEK(count->work)};
    int64_t ran_ns = (int64_t)(now.time - seen->time) / 2;
    struct jt_region_use use = {.self_ns = JT_MAX(0, JT_MIN(ran_ns, length_ns)),
                                .calls = now.calls - seen->calls,
                                .work = now.work - seen->work,
                                .entered = now.calls > 0 || ran_ns > 0};
    bool sound = ran_ns > -SLACK_NS && ran_ns < length_ns + SLACK_NS &&
                 use.calls < (uint64_t)(length_ns + SLACK_NS) && use.work >= 0 &&
                 isfinite(use.work);

    if (sound && harvester->occasion != JT_HARVEST_FIRST) {
        now.time = seen->time + 2 * (uint64_t)use.self_ns;
        *seen = now;
        return use;
    }
    find_trouble(harvester, JT_TROUBLE_OVERWRITTEN, 0);
    *seen = now;
    return (struct jt_region_use){0};
}

static int64_t changed_within_stretch(const struct jt_marked_stretch *stretch,
                                      const struct jt_slot *slot)
{
    int64_t changed_ns = JT_PEEK(slot->changed_ns);

    return JT_MAX(stretch->from_ns, JT_MIN(changed_ns, stretch->to_ns));
}

/*
 * Stops a dead process's stopwatches, and returns the time at which it did. That is halfway through
 * the time in which the process can have died: the regions' bounds then cover all of it.
 */
static int64_t reap(struct jt_harvester *harvester, uint32_t index, uint32_t owner)
{
    struct jt_tables *tables = harvester->mapping.tables;
    struct jt_slot *slot = &tables->slots[index];
    int64_t died_ns = harvester->stretch.to_ns;

    if (harvester->occasion != JT_HARVEST_LAST)
        died_ns -= (died_ns - changed_within_stretch(&harvester->stretch, slot)) / 2;
    if (!atomic_compare_exchange_strong(&slot->owner, &owner, JT_REAPER_TICKET))
        return died_ns;

    /* Its last markers may have come after the end of the stretch. */
    int64_t changed_ns = JT_PEEK(slot->changed_ns);
    uint32_t limit = JT_PEEK(slot->region_limit);

    for (uint32_t region = 1; region < JT_MIN(limit, JT_REGION_COUNT); region++) {
        _Atomic uint64_t *time = &tables->counts[index].of[region].time;

        if (JT_PEEK(*time) & 1) {
            if (is_left_open(tables, index))
                find_trouble(harvester, JT_TROUBLE_LEFT_OPEN, region);
            JT_POKE(*time, jt_stopwatch_stopped(JT_PEEK(*time), JT_MAX(died_ns, changed_ns)));
        }
    }
    atomic_store(&slot->owner, 0);
    return died_ns;
}

static void read_trace(struct jt_harvester *harvester, uint32_t index, int64_t gone_ns)
{
    struct jt_trace_reader *reader = &harvester->followers[index]->trace;
    const struct jt_trace_source source = {.slot = &harvester->mapping.tables->slots[index],
                                           .events = harvester->mapping.traces->events[index],
                                           .region_count = harvester->stretch.region_count,
                                           .sink = &harvester->sink};

    if (harvester->occasion == JT_HARVEST_FIRST)
        jt_trace_skip(reader, source.slot);
    jt_trace_read(reader, &source, harvester->first_ns, harvester->stretch.to_ns);
    if (gone_ns)
        jt_trace_end_all(reader, source.sink, gone_ns);
    harvester->troubles[JT_TROUBLE_DROPPED_EVENTS].found += jt_trace_dropped(reader, source.slot);
}

/* Its ids mean nothing here if they are those of another PID namespace. */
static bool is_in_sight(const struct jt_harvester *harvester, const struct jt_slot *slot)
{
    return harvester->pid_space && JT_PEEK(slot->pid_space) == harvester->pid_space &&
           JT_PEEK(slot->pid) > 0;
}

static bool is_dead(struct jt_harvester *harvester, uint32_t index, uint32_t owner)
{
    const struct jt_slot *slot = &harvester->mapping.tables->slots[index];

    if (!owner || owner == harvester->seen_alive || owner == JT_REAPER_TICKET ||
        index == JT_SCRIPT_SLOT)
        return false;
    if (owner & JT_UNWATCHED)
        return is_in_sight(harvester, slot) && !jt_process_exists(JT_PEEK(slot->pid));
    if (!jt_ticket_is_alive(&harvester->mapping, owner))
        return true;
    harvester->seen_alive = owner;
    return false;
}

/* A thread that has just gone keeps its last figure. */
static double busy_cpus(const struct jt_harvester *harvester, const struct jt_slot *slot,
                        struct jt_cpu_gauge *gauge, enum jt_thread_role role, bool alive)
{
    int pid = JT_PEEK(slot->pid), tid = role == JT_MAIN_THREAD ? 0 : JT_PEEK(slot->tid);

    if (!harvester->cpu_clock || role == JT_SCRIPT_THREAD || !is_in_sight(harvester, slot))
        return -1;
    if (gauge->pid != pid || gauge->tid != tid)
        *gauge = (struct jt_cpu_gauge){.pid = pid, .tid = tid, .cpus = -1};
    if (alive)
        jt_cpu_gauge_update(gauge, harvester->cpu_clock, harvester->slot_count, harvester->now_ns);
    return gauge->cpus;
}

/* Markers of 1.0 do not say, which reads as a main thread. */
static enum jt_thread_role role_of(const struct jt_slot *slot)
{
    uint32_t role = JT_PEEK(slot->role);

    if (role == JT_SCRIPT_THREAD)
        return JT_SCRIPT_THREAD;
    return role == JT_MAIN_THREAD && JT_PEEK(slot->pid) == JT_PEEK(slot->tid) ? JT_MAIN_THREAD
                                                                              : JT_WORKER_THREAD;
}

static void follow(struct jt_harvester *harvester, uint32_t index)
{
    struct jt_tables *tables = harvester->mapping.tables;
    struct follower *follower = harvester->followers[index];
    uint32_t owner = atomic_load(&tables->slots[index].owner);
    bool last = harvester->occasion == JT_HARVEST_LAST;
    bool dead = is_dead(harvester, index, owner);
    int64_t gone_ns = dead ? reap(harvester, index, owner) : last ? harvester->stretch.to_ns : 0;
    uint32_t limit = atomic_load(&tables->slots[index].region_limit);
    int rank_pid = JT_PEEK(tables->slots[index].rank_pid);

    limit = JT_MIN(limit, JT_REGION_COUNT);
    learn_names(harvester, limit);
    if (!widen(follower, JT_MIN(limit, harvester->stretch.region_count)))
        find_trouble(harvester, JT_TROUBLE_UNFOLLOWED, 0);
    for (uint32_t region = 1; region < follower->region_limit; region++) {
        const struct jt_count *count = &tables->counts[index].of[region];

        follower->uses[region] = take_use(harvester, count, &follower->seen[region]);
        if (follower->uses[region].work > 0 && !harvester->has_unit[region])
            tell_name(harvester, region);
        if (last && JT_PEEK(count->time) & 1 && is_left_open(tables, index))
            find_trouble(harvester, JT_TROUBLE_LEFT_OPEN, region);
    }
    if (follower->rank_pid != rank_pid || !follower->absent)
        follower->absent = jt_audiences_missed(tables, follower->rank_pid = rank_pid);

    const struct jt_slot *slot = &tables->slots[index];
    enum jt_thread_role role = role_of(slot);
    uint32_t home = JT_PEEK(slot->home), process = owner ? owner : follower->owner;

    /* A thread can come and go within a stretch, and its CPU time is still in its process's. */
    if (!process && JT_PEEK(slot->changed_ns) > harvester->stretch.from_ns)
        process = JT_PEEK(slot->last_owner);

    bool seen = process && role != JT_SCRIPT_THREAD && is_in_sight(harvester, slot);
    double cpus = busy_cpus(harvester, slot, &follower->cpu, role, owner && !dead);

    harvester->threads[harvester->stretch.thread_count++] =
        (struct jt_thread_use){.process = process,
                               .pid = seen ? JT_PEEK(slot->pid) : 0,
                               .tid = seen ? JT_PEEK(slot->tid) : 0,
                               .role = role,
                               .throughout = owner && owner == follower->owner && !dead,
                               .cpus = cpus,
                               .queued = cpus < 0 ? 0 : follower->cpu.queued,
                               .home = home < harvester->stretch.region_count ? home : 0,
                               .absent = follower->absent & ~harvester->open_audiences,
                               .uses = follower->uses,
                               .region_limit = follower->region_limit};
    follower->owner = dead ? 0 : owner;
    if (harvester->mapping.traces)
        read_trace(harvester, index, gone_ns);
}

/* Counts can be taken back to the latest marker, but to no time before it. */
static void end_at_edge(struct jt_harvester *harvester)
{
    struct jt_marked_stretch *stretch = &harvester->stretch;
    int64_t edge_ns = stretch->from_ns;

    for (uint32_t slot = 0; slot < harvester->slot_count; slot++) {
        int64_t changed_ns =
            changed_within_stretch(stretch, &harvester->mapping.tables->slots[slot]);

        edge_ns = JT_MAX(edge_ns, changed_ns);
    }
    stretch->at_edge = edge_ns > stretch->from_ns;
    if (stretch->at_edge)
        stretch->to_ns = edge_ns;
}

/* One that came or went during the stretch has its part of it. */
static void count_ranks(struct jt_harvester *harvester)
{
    uint32_t ranks = JT_PEEK(harvester->mapping.tables->ranks), viewers[JT_AUDIENCES_MAX] = {0};

    ranks = JT_MIN(ranks, JT_THREADS_MAX);
    harvester->stretch.ranks = JT_MAX(ranks, harvester->ranks);
    harvester->ranks = ranks;
    jt_audiences_count(&harvester->mapping, viewers);
    for (size_t i = 0; i < JT_AUDIENCES_MAX; i++) {
        if (harvester->open_audiences >> i & 1)
            viewers[i] = ranks;
        harvester->audience_ranks[i] = JT_MAX(viewers[i], harvester->earlier_audience_ranks[i]);
        harvester->earlier_audience_ranks[i] = viewers[i];
    }
}

struct jt_marked_stretch *jt_harvest(struct jt_harvester *harvester,
                                     enum jt_harvest_occasion occasion, int64_t now_ns)
{
    struct jt_marked_stretch *stretch = &harvester->stretch;

    if (occasion == JT_HARVEST_FIRST)
        stretch->to_ns = harvester->first_ns = now_ns;
    harvester->occasion = occasion;
    harvester->now_ns = now_ns;
    stretch->from_ns = stretch->to_ns;
    stretch->to_ns = JT_MAX(now_ns, stretch->from_ns);
    stretch->at_edge = false;
    stretch->thread_count = 0;
    stretch->unmarked = (struct jt_demand){0};
    count_ranks(harvester);
    harvester->seen_alive = 0;
    add_followers(harvester);
    if (occasion == JT_HARVEST_EDGE)
        end_at_edge(harvester);
    harvester->troubles[JT_TROUBLE_DROPPED_EVENTS].found = 0;
    for (uint32_t slot = 0; slot < harvester->slot_count; slot++)
        follow(harvester, slot);
    jt_turns_read(harvester->turns, harvester->mapping.tables, stretch);
    if (harvester->cpu_clock && harvester->slot_count > 1)
        jt_offspring_count(&harvester->offspring, stretch, harvester->cpu_clock, now_ns);
    tell_troubles(harvester);
    return stretch;
}
