/* Resolves a meter's settings: the caller's options, then variables, then the site's file. */
#ifndef JT_METER_SETTINGS_H
#define JT_METER_SETTINGS_H

#include "library/base/arena.h"
#include "library/meter/meter.h"

/* The reason of a source that is off because the settings name others. */
#define JT_NOT_NAMED "not among the sources that were named"

/* Options, variables and the site's file, resolved. */
struct jt_settings {
    const char *sysroot;
    const char *total;
    const char *module_folder;
    const char *segment_path;
    const char **names; /* discovery is limited to these, if there are any */
    size_t name_count;
    const char **urls;
    size_t url_count;
    bool has_own_urls; /* not only the site's */
    int64_t interval_ns;
    bool keeps_pace; /* the interval was asked for, so no counter rests */
    unsigned long flags;
    int pid;
    bool serving;
    unsigned helper_user, helper_group;
    unsigned char *rejections;
    bool ranks_gpus;
};

int jt_settings_resolve(struct jt_settings *settings, struct jt_arena *arena,
                        const struct jt_meter_config *config);

#endif
