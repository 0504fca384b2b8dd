#include "library/session/launcher.h"

#include "library/base/clock.h"
#include "library/base/hash.h"
#include "library/session/launchers.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

static int count_of(const char *variable)
{
    int number = jt_variable_number(variable);

    return JT_MAX(number, 0);
}

static bool is_set(const char *required)
{
    return !required || *jt_variable_text(required);
}

static const char *batch_job(void)
{
    for (const struct jt_batch_system *system = jt_batch_systems; system->id; system++)
        if (is_set(system->id) && is_set(system->required))
            return jt_variable_text(system->id);
    return "";
}

/* The program may change its environment later. */
static bool keep_texts(struct jt_launch *launch, struct jt_arena *arena)
{
    const char **texts[] = {&launch->job.id, &launch->job.step, &launch->job.node_list,
                            &launch->node, &launch->daemon};
    struct utsname machine = {0};

    uname(&machine);
    if (!*launch->node)
        launch->node = machine.nodename;
    for (size_t i = 0; i < JT_COUNT(texts); i++)
        *texts[i] = jt_arena_copy(arena, *texts[i]);
    return !arena->exhausted;
}

bool jt_launch_detect(struct jt_launch *launch, struct jt_arena *arena)
{
    for (const struct jt_launcher *one = jt_launchers; one->name; one++) {
        const struct jt_rank_variables *variables = &one->variables;
        struct jt_job *job = &launch->job;

        *launch = (struct jt_launch){.job = {.launcher = one->name,
                                             .id = batch_job(),
                                             .step = jt_variable_text(variables->step),
                                             .node_list = "",
                                             .ranks = count_of(variables->ranks),
                                             .nodes = count_of(variables->nodes),
                                             .local_ranks = count_of(variables->local_ranks)},
                                     .node = "",
                                     .daemon = jt_variable_text(variables->daemon),
                                     .rank = jt_variable_number(variables->rank)};
        if (launch->rank < 0 || !is_set(variables->required) ||
            (one->complete && !one->complete(launch, arena)))
            continue;
        if (job->nodes == 1 && !job->local_ranks)
            job->local_ranks = job->ranks;
        if (job->ranks && job->ranks == job->local_ranks)
            job->nodes = 1;
        if (keep_texts(launch, arena))
            return true;
    }
    *launch = (struct jt_launch){0};
    return false;
}

uint64_t jt_process_mark(void)
{
    /* The id alone is the same at each start of a container. */
    static _Atomic int64_t first_ns;
    int64_t unset = 0;

    atomic_compare_exchange_strong(&first_ns, &unset, jt_clock_read(CLOCK_REALTIME));
    return (uint64_t)first_ns ^ (uint64_t)getpid() << 40;
}

struct jt_job jt_job_to_record(const struct jt_launch *launch, struct jt_arena *arena)
{
    struct jt_job job = launch->job;
    const char *names[] = {job.launcher, job.step, launch->daemon};
    bool named = (job.step && *job.step) || (launch->daemon && *launch->daemon);

    if (!job.id)
        job.id = jt_arena_copy(arena, batch_job());
    if (!job.origin)
        job.origin = jt_arena_print(arena, "%016" PRIx64,
                                    named ? jt_hash_texts(JT_HASH_START, names, JT_COUNT(names))
                                          : jt_process_mark());
    return job;
}
