#include "analysis/attribution/cpus.h"

#include "library/base/error.h"
#include "library/base/parse.h"
#include "library/base/sysroot.h"
#include "library/sources/common/cpu_times.h"
#include "library/sources/common/topology.h"

#include <stdlib.h>

/* Sockets are numbered in the order of their hardware ids, as domains are. */
static void find_sockets(struct jt_cpus *cpus, struct jt_arena *arena, const char *sysroot)
{
    struct jt_cpu_set set = {0};
    struct jt_cpu_place *places;
    char list[4096];
    uint64_t cpu;

    for (const char *line = cpus->text.text; (line = strstr(line + 1, "\ncpu"));)
        if (jt_parse_u64(line + strlen("\ncpu"), &cpu) && cpu < JT_MOST_CPUS)
            set.has[cpu] = true;

    int count = jt_pick_cpus(&places, arena, sysroot, &set, JT_PICK_PACKAGES);

    if (count < 2 || count > JT_MOST_SOCKETS)
        return;
    cpus->socket_of = jt_arena_alloc(arena, JT_MOST_CPUS);
    if (!cpus->socket_of)
        return;
    memset(cpus->socket_of, JT_ANYWHERE, JT_MOST_CPUS);
    for (int i = 0; i < count; i++) {
        int socket = 0;

        for (int j = 0; j < count; j++)
            socket += places[j].package < places[i].package;
        set = (struct jt_cpu_set){0};
        if (jt_path_text(list, sizeof list, sysroot,
                         "/sys/devices/system/cpu/cpu%u/topology/core_siblings_list",
                         places[i].cpu) <= 0 ||
            !jt_cpu_set_mark(&set, list, true))
            return;
        for (cpu = 0; cpu < JT_MOST_CPUS; cpu++)
            if (set.has[cpu])
                cpus->socket_of[cpu] = (signed char)socket;
    }
    cpus->socket_count = (size_t)count;
}

/* Returns the ticks since `*previous`, or -1 if the text is no row of times. */
static double take_row(const char *text, double *previous)
{
    struct jt_cpu_times times;
    double before = *previous;

    if (jt_cpu_times_parse(&times, text) < 0)
        return -1;
    *previous = times.busy;
    return JT_MAX(times.busy - before, 0);
}

static void parse(struct jt_cpus *cpus, struct jt_load *load)
{
    double ticks = take_row(jt_after(cpus->text.text, "cpu "), &cpus->ticks[0]);

    if (ticks < 0)
        return;
    if (cpus->socket_count == 1)
        load->busy[0] = ticks * load->tick;
    for (const char *line = cpus->text.text; (line = strstr(line + 1, "\ncpu"));) {
        uint64_t cpu = JT_MOST_CPUS;
        const char *times = jt_parse_u64(line + strlen("\ncpu"), &cpu);
        int socket = cpus->socket_count == 1 ? 0 : jt_cpus_socket(cpus, cpu);

        if (socket == JT_ANYWHERE)
            continue;
        load->cpus[socket]++;
        load->socket_count = cpus->socket_count;
        if (cpus->socket_count > 1 && (ticks = take_row(times, &cpus->ticks[cpu + 1])) > 0)
            load->busy[socket] += ticks * load->tick;
    }
}

int jt_cpus_open(struct jt_cpus *cpus, struct jt_arena *arena, const char *sysroot, bool by_socket)
{
    *cpus = (struct jt_cpus){
        .stat = {.path = jt_arena_print(arena, "%s/proc/stat", sysroot), .fd = -1},
        .socket_count = 1,
    };

    bool readable =
        cpus->stat.path && jt_file_read_all(&cpus->stat, &cpus->text) == 0 && cpus->text.length > 0;

    if (readable && by_socket)
        find_sockets(cpus, arena, sysroot);
    cpus->ticks = calloc(cpus->socket_count > 1 ? JT_MOST_CPUS + 1 : 1, sizeof *cpus->ticks);
    if (!cpus->ticks || arena->exhausted)
        return jt_fail_memory();
    if (readable)
        parse(cpus, &(struct jt_load){0});
    return 0;
}

void jt_cpus_read(struct jt_cpus *cpus, struct jt_load *load)
{
    load->tick = 1 / (double)sysconf(_SC_CLK_TCK);
    load->socket_count = 0;
    memset(load->cpus, 0, sizeof load->cpus);
    memset(load->busy, 0, sizeof load->busy);
    if (jt_file_read_all(&cpus->stat, &cpus->text) == 0)
        parse(cpus, load);
    /* After a failed read, or from a CPU that was offline, older time arrives too. */
    for (size_t i = 0; i < load->socket_count; i++)
        load->busy[i] = JT_MIN(load->busy[i], load->cpus[i] * (load->seconds + load->tick));
}

int jt_cpus_socket(const struct jt_cpus *cpus, uint64_t cpu)
{
    return cpus->socket_count > 1 && cpu < JT_MOST_CPUS ? cpus->socket_of[cpu] : JT_ANYWHERE;
}

int jt_cpus_socket_of_list(const struct jt_cpus *cpus, const char *list, size_t fewest)
{
    struct jt_cpu_set set = {0};
    int socket = JT_ANYWHERE;
    size_t count = 0;

    if (!jt_cpu_set_mark(&set, list, true))
        return JT_ANYWHERE;
    for (uint64_t cpu = 0; cpu < JT_MOST_CPUS; cpu++) {
        int found = set.has[cpu] ? jt_cpus_socket(cpus, cpu) : JT_ANYWHERE;

        if (found != JT_ANYWHERE && socket != JT_ANYWHERE && found != socket)
            return JT_ANYWHERE;
        socket = JT_MAX(socket, found);
        count += set.has[cpu];
    }
    return count >= fewest ? socket : JT_ANYWHERE;
}

void jt_cpus_close(struct jt_cpus *cpus)
{
    if (cpus->stat.path)
        jt_file_close(&cpus->stat);
    free(cpus->text.text);
    free(cpus->ticks);
}
