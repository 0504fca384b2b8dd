#include "commands/common/launch/watch.h"

#include "commands/common/launch/advice.h"
#include "library/base/ancestry.h"
#include "library/base/clock.h"
#include "library/base/text.h"
#include "library/session/launchers.h"

#include <stdlib.h>

/* Looks are a twentieth of the time so far apart, within these. No real launch is as short. */
#define SHORTEST_GAP_NS (20 * JT_MILLISECOND)
#define LONGEST_GAP_NS JT_SECOND
#define GAPS_IN_AGE 20
/* Whatever the number of processes, looking takes at most one part in this of a CPU. */
#define GAP_OVER_COST 200

struct process {
    int pid;
    const struct jt_invocation *launcher; /* the nearest above it, or NULL */
};

struct look {
    struct jt_arena arena;
    struct jt_text_buffer text;
    struct process *processes; /* parents first */
    size_t count;
    const struct jt_invocation *launcher; /* of the children that are being added */
};

static void add_process(void *context, int pid, int thread)
{
    struct look *look = context;

    (void)thread;
    JT_APPEND(&look->arena, look->processes, look->count, {pid, look->launcher});
}

/* As ssh is told to, wherever the launcher has its hosts from: its own files may name them. */
static bool starts_daemon(struct look *look, char *const *words)
{
    for (; *words; words++)
        for (char *rest = jt_arena_copy(&look->arena, *words), *word; (word = strsep(&rest, " ;"));)
            for (const struct jt_launcher *launcher = jt_launchers; launcher->name; launcher++)
                if (jt_is_program(word, launcher->daemons))
                    return true;
    return false;
}

/* Whether its environment says that some of its job's ranks are elsewhere. */
static bool has_ranks_elsewhere(struct look *look, int pid)
{
    const struct jt_invocation rank = {.environment =
                                           jt_process_words(&look->arena, pid, "environ")};

    for (const struct jt_launcher *one = jt_launchers; rank.environment && one->name; one++) {
        const struct jt_rank_variables *names = &one->variables;
        const char *here =
            names->local_ranks ? jt_invocation_variable(&rank, names->local_ranks) : NULL;
        const char *all = here ? jt_invocation_variable(&rank, names->ranks) : NULL;

        if (all)
            return !jt_equal(here, all);
    }
    return false;
}

/* Sets the launcher of its children. */
static const char *examine(struct look *look, struct process process)
{
    char **words = jt_process_words(&look->arena, process.pid, "cmdline");
    char *const *launcher = words ? jt_launcher_in(words) : NULL;

    look->launcher = process.launcher;
    if (words && process.launcher &&
        (starts_daemon(look, words) || has_ranks_elsewhere(look, process.pid)))
        return jt_launcher_for_all_nodes(&look->arena, process.launcher, true);

    struct jt_invocation *call = launcher ? jt_arena_alloc(&look->arena, sizeof *call) : NULL;

    if (!call)
        return NULL;

    char **environment = jt_process_words(&look->arena, process.pid, "environ");

    *call = (struct jt_invocation){launcher, environment ? environment : environ,
                                   jt_text(&look->arena, "/proc/%d/cwd", process.pid)};
    look->launcher = call;

    const char *instead = jt_launcher_for_all_nodes(&look->arena, call, false);

    /* One that has ended meanwhile took its folder with it, and so its file of hosts. */
    return instead && jt_process_words(&look->arena, process.pid, "cmdline") ? instead : NULL;
}

static const char *find_launcher(struct jt_arena *arena, int pid)
{
    struct look look = {0};
    const char *instead = NULL;

    add_process(&look, pid, 0);
    for (size_t i = 0; i < look.count && !instead; i++) {
        instead = jt_arena_copy(arena, examine(&look, look.processes[i]));
        jt_visit_children(look.processes[i].pid, true, &look.text, add_process, &look);
    }
    free(look.text.text);
    jt_arena_free(&look.arena);
    return instead;
}

struct jt_launch_watch jt_launch_watch_begin(struct jt_arena *arena, int pid)
{
    int64_t now_ns = jt_now(NULL);

    return (struct jt_launch_watch){arena, pid, now_ns, now_ns + SHORTEST_GAP_NS, NULL};
}

int64_t jt_launch_watch_look(struct jt_launch_watch *watch)
{
    int64_t now_ns = jt_now(NULL);

    if (now_ns < watch->due_ns)
        return watch->due_ns;

    int64_t cost_ns = -jt_clock_read(CLOCK_THREAD_CPUTIME_ID);
    int64_t gap_ns = JT_MIN((now_ns - watch->began_ns) / GAPS_IN_AGE, LONGEST_GAP_NS);

    watch->instead = find_launcher(watch->arena, watch->pid);
    cost_ns += jt_clock_read(CLOCK_THREAD_CPUTIME_ID);
    gap_ns = JT_MAX(JT_MAX(gap_ns, SHORTEST_GAP_NS), GAP_OVER_COST * cost_ns);
    watch->due_ns = watch->instead ? INT64_MAX : now_ns + gap_ns;
    return watch->due_ns;
}
