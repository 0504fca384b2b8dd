#include "library/sources/common/topology.h"

#include "library/base/parse.h"
#include "library/base/sysroot.h"
#include "library/sources/common/cpuinfo.h"

#include <errno.h>

#define TOPOLOGY "/sys/devices/system/cpu/cpu%u/topology/"

bool jt_cpu_set_mark(struct jt_cpu_set *set, const char *list, bool member)
{
    for (;; list++) {
        uint64_t first = 0, last;

        list = jt_parse_u64(list, &first);
        last = first;
        if (list && *list == '-')
            list = jt_parse_u64(list + 1, &last);
        if (!list || last < first || last >= JT_MOST_CPUS)
            return false;
        for (uint64_t cpu = first; cpu <= last; cpu++)
            set->has[cpu] = member;
        if (*list != ',')
            return *list == '\0';
    }
}

/* Also drops the CPU's neighbours from the set, which saves reading hundreds of files. */
static bool place_by_sysfs(struct jt_cpu_place *place, const char *sysroot, struct jt_cpu_set *cpus,
                           unsigned flags)
{
    uint64_t package, die = 0;
    char neighbours[4096];

    if (jt_path_u64(&package, sysroot, TOPOLOGY "physical_package_id", place->cpu) < 0)
        return false;

    bool by_die = !(flags & JT_PICK_PACKAGES) &&
                  jt_path_u64(&die, sysroot, TOPOLOGY "die_id", place->cpu) == 0;
    int length = jt_path_text(neighbours, sizeof neighbours, sysroot, TOPOLOGY "%s", place->cpu,
                              by_die ? "die_cpus_list" : "core_siblings_list");

    if (length > 0 && (size_t)length < sizeof neighbours - 1)
        jt_cpu_set_mark(cpus, neighbours, false);
    place->package = (unsigned)package;
    place->die = (unsigned)die;
    return true;
}

struct processors {
    struct jt_processor *list;
    int count;
    bool read;
};

static bool place_by_cpuinfo(struct jt_cpu_place *place, const char *sysroot,
                             struct processors *processors, struct jt_arena *arena)
{
    if (!processors->read)
        processors->count = jt_cpuinfo_processors(&processors->list, arena, sysroot);
    processors->read = true;
    for (int i = 0; i < processors->count; i++) {
        if (processors->list[i].number == place->cpu) {
            place->package = processors->list[i].package;
            return true;
        }
    }
    return false;
}

static bool is_picked(const struct jt_cpu_place *place, const struct jt_cpu_place *places,
                      size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (places[i].package == place->package && places[i].die == place->die)
            return true;
    return false;
}

int jt_pick_cpus(struct jt_cpu_place **places, struct jt_arena *arena, const char *sysroot,
                 struct jt_cpu_set *cpus, unsigned flags)
{
    struct processors processors = {0};
    size_t count = 0;
    bool any_known = false;

    *places = NULL;
    for (unsigned cpu = 0; cpu < JT_MOST_CPUS; cpu++) {
        struct jt_cpu_place place = {.cpu = cpu};

        if (!cpus->has[cpu])
            continue;
        if (place_by_sysfs(&place, sysroot, cpus, flags) ||
            place_by_cpuinfo(&place, sysroot, &processors, arena))
            any_known = true;
        else if (any_known || processors.count > 0)
            continue; /* offline */
        else if (flags & JT_PICK_ALL_IF_UNKNOWN)
            place.package = (unsigned)count;
        if (!is_picked(&place, *places, count) && !JT_APPEND(arena, *places, count, place))
            return -ENOMEM;
    }
    return (int)count;
}

bool jt_several_dies(const struct jt_cpu_place *places, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++)
            if (places[i].package == places[j].package)
                return true;
    return false;
}
