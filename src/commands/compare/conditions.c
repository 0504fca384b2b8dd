#include "commands/compare/conditions.h"

#include "library/base/sysroot.h"
#include "library/base/text.h"
#include "output/number.h"

#define CPUFREQ "/sys/devices/system/cpu/cpufreq"

static bool is_cap(const struct jtap_channel_info *channel)
{
    return channel->kind == JTAP_KIND_GAUGE && jt_equal(channel->unit, "W") &&
           (jt_text_ends_with(channel->name, "_limit") || jt_text_ends_with(channel->name, "_cap"));
}

/* Those in use, each named once. */
static const char *governors(struct jt_arena *arena, const char *sysroot)
{
    const char *names = "";
    char **policies = NULL, name[64];
    int count = jt_path_list(&policies, arena, sysroot, CPUFREQ);

    for (int i = 0; i < count; i++)
        if (jt_path_text(name, sizeof name, sysroot, CPUFREQ "/%s/scaling_governor", policies[i]) >
                0 &&
            !strstr(names, name))
            names = jt_text_join(arena, names, " and ", name);
    return names;
}

const char *jt_conditions_read(struct jt_arena *arena, struct jtap_meter *meter,
                               const char *sysroot)
{
    const struct jtap_channel_info *channel;
    const char *list = "", *governor = governors(arena, sysroot);
    double watts;

    for (size_t i = 0; (channel = jtap_meter_channel(meter, i)); i++)
        if (is_cap(channel) && jtap_meter_read(meter, channel->name, &watts))
            list = jt_text(arena, "%s%s=%s W;", list, channel->name, jt_number_plain(arena, watts));
    if (*governor)
        list = jt_text(arena, "%sgovernor=%s;", list, governor);
    return jt_text_printable(arena, list, true);
}

const char *jt_conditions_change(struct jt_arena *arena, const char *before, const char *after)
{
    size_t start = 0;

    for (size_t i = 0; before[i] && before[i] == after[i]; i++)
        if (before[i] == ';')
            start = i + 1;
    before += start;
    after += start;

    size_t name = strcspn(before, "=");

    if (!before[name] || strncmp(before, after, name + 1) != 0)
        return "a power cap or governor has appeared or gone";

    const char *old = before + name + 1, *new = after + name + 1;

    return jt_text(arena, "%.*s changed from %.*s to %.*s", (int)name, before,
                   (int)strcspn(old, ";"), old, (int)strcspn(new, ";"), new);
}
