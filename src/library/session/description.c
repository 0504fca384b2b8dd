#include "library/session/description.h"

#include "config.h"
#include "library/base/error.h"
#include "library/base/sysroot.h"
#include "library/meter/observer.h"
#include "library/record/layout.h"

#include <unistd.h>

int jt_describe_run(struct jt_description *description, struct jtap_meter *meter,
                    const struct jt_summary *summary, const struct jt_watch *watch,
                    const struct jt_activity_watch *activity, struct jt_arena *arena)
{
    const struct jt_tree *tree = jt_meter_tree(meter);
    size_t watched = 0, input_count = 0;
    char boot_id[JT_BOOT_ID_SIZE];

    while (jt_watch_channel(watch, watched))
        watched++;

    struct jt_series *series =
        jt_arena_alloc(arena, (watched + JT_ACTIVITY_SERIES_MAX) * sizeof *series);
    struct jt_input *inputs =
        jt_arena_alloc(arena, (jt_first_input(tree, tree->track_count) + watched) * sizeof *inputs);

    if (!series || !inputs)
        return jt_fail_memory();
    for (size_t i = 0; i < tree->track_count; i++)
        for (size_t j = 0; j < tree->tracks[i].channel_count; j++)
            inputs[input_count++] = jt_channel_input(tree->tracks[i].channels[j]);
    for (size_t i = 0; i < watched; i++) {
        series[i].info = *jt_watch_channel(watch, i);
        if (jt_series_has_input(&series[i]))
            inputs[input_count++] = jt_channel_input(jt_watch_channel(watch, i));
    }
    jt_boot_id(boot_id, "");

    *description = (struct jt_description){
        .writer = "jouletap " JT_VERSION,
        .host = summary->host,
        .boot_id = jt_arena_copy(arena, boot_id),
        .command = summary->command,
        .interval_ns = jt_meter_interval_ns(meter),
        .pid = jt_meter_pid(meter),
        .cpus = (int)JT_MAX(sysconf(_SC_NPROCESSORS_ONLN), 1),
        .tree = *tree,
        .model = summary->model,
        .sources = summary->sources,
        .source_count = summary->source_count,
        .series = series,
        .series_count = watched + jt_activity_series(activity, series + watched),
        .inputs = inputs,
        .input_count = input_count,
    };
    return description->boot_id ? 0 : jt_fail_memory();
}
