#include "commands/common/limits/job_devices.h"

#include "library/base/file.h"
#include "library/base/text.h"
#include "library/base/thread.h"
#include "library/meter/observer.h"
#include "library/model/parts.h"
#include "library/sources/common/topology.h"

#include <sched.h>
#include <stdlib.h>

/* A GPU that is not measured may be anybody's. */
static bool is_measured(const struct jt_tree *tree, const char *gpu)
{
    bool measured = false;

    for (size_t i = 0; i < tree->track_count; i++) {
        if (!jt_parts_contain(tree->tracks[i].channels[0]->covers, gpu))
            continue;
        if (tree->tracks[i].hidden)
            return false;
        measured = true;
    }
    return measured;
}

struct cpuset_question {
    struct jtap_file status;
    struct jt_text_buffer text;
};

/*
 * A launcher binds each rank to a few of the job's CPUs. A thread that asks for all is given those
 * of its cpuset, in either version of cgroups.
 */
static void *ask_for_all_cpus(void *argument)
{
    struct cpuset_question *question = argument;
    cpu_set_t all[JT_MOST_CPUS / CPU_SETSIZE];

    memset(all, 0xff, sizeof all);
    if (sched_setaffinity(0, sizeof all, all) == 0)
        jt_file_read_all(&question->status, &question->text);
    return NULL;
}

/* Returns how many there are, or 0 if that is not known. */
static int find_own_sockets(struct jt_cpu_place **places, struct jt_arena *arena, const char *root)
{
    static const char key[] = "Cpus_allowed_list:";
    struct cpuset_question question = {
        .status = {.path = jt_text(arena, "%s/proc/thread-self/status", root), .fd = -1}};
    struct jt_cpu_set cpus = {0};
    pthread_t thread;

    if (jt_thread_start(&thread, ask_for_all_cpus, &question) == 0)
        pthread_join(thread, NULL);
    jt_file_close(&question.status);

    char *line = question.text.length ? strstr(question.text.text, key) : NULL;
    bool known = line && jt_cpu_set_mark(&cpus, strsep(&line, "\n") + strlen(key), true);

    free(question.text.text);
    return known ? jt_pick_cpus(places, arena, root, &cpus, JT_PICK_PACKAGES) : 0;
}

void jt_mark_others_devices(struct jt_control *controls, size_t count, struct jtap_meter *meter)
{
    struct jt_arena arena = {0};
    struct jt_control_search search = {.arena = &arena, .root = jt_meter_sysroot(meter)};
    struct jt_cpu_place *own = NULL;
    int own_count = count ? find_own_sockets(&own, &arena, search.root) : 0;

    for (struct jt_control *control = controls; control < controls + count; control++) {
        const char *domain = jt_limit_domain(&arena, control->found);

        if (jt_after(domain, "gpu"))
            control->others = !is_measured(jt_meter_tree(meter), domain);
        if (!jt_after(domain, "cpu"))
            continue;
        control->others = own_count > 0;
        for (int i = 0; i < own_count; i++)
            control->others &= jt_socket_number(&search, own[i].package) != control->found.device;
    }
    jt_arena_free(&arena);
}
