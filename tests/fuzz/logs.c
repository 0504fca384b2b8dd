/* Meters' logs. Whatever is imported must read back, with a total that is not negative. */
#include "analysis/replay/walk.h"
#include "commands/import/import.h"
#include "fuzz.h"

#include <unistd.h>

FUZZ_TARGET(logs)
{
    struct jt_import import = {
        .log = fuzz_file(input),
        .target = "log.jtap",
        .hints = {.units = (const char *[]){"W"},
                  .unit_count = strstr(input->text, "last_changed") != NULL,
                  .increments = input->size % 5 == 1,
                  .between = input->size % 11 == 1 ? JT_BETWEEN_HOLD : JT_BETWEEN_UNKNOWN,
                  .device_count = input->size % 13 == 1 ? 2 : 0,
                  .interval_ns = input->size % 3 == 1 ? 1000000 : 0},
        .arena = input->arena};

    if (jt_import_log(&import) < 0)
        return;

    struct jt_walk *walk = jt_walk_open(import.target, &(struct jt_walk_options){0});
    const struct jt_summary *summary = walk ? jt_walk_summary(walk) : NULL;

    fuzz_require(summary && !summary->excerpt.truncated && !(summary->total.energy.joules < 0));
    jt_walk_close(walk);
    unlink(import.target);
}
