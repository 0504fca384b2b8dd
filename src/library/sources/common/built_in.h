/*
 * What a built-in source has beyond source.h. It need not check each step of finding its channels:
 * if memory runs out or a channel is refused, open() or list() fails, whatever it returns.
 */
#ifndef JT_SOURCES_BUILT_IN_H
#define JT_SOURCES_BUILT_IN_H

#include "library/base/error.h"
#include "library/base/sysroot.h"
#include "library/base/text.h"

#include <jouletap/source.h>

/* How the meter's record of a source begins. */
struct jt_built_in {
    struct jtap_probe probe;
    struct jt_arena arena;
    int refusal; /* the first */
};

/* Memory that is freed with the meter. */
static inline struct jt_arena *jt_arena_of(struct jtap_probe *probe)
{
    return &((struct jt_built_in *)probe)->arena;
}

/* A copy of a variable in that memory, or NULL; and formatted text in it, or "". */
#define JT_KEPT(probe, variable) jt_arena_keep(jt_arena_of(probe), &(variable), sizeof(variable))
#define JT_WORDS(probe, ...) jt_text(jt_arena_of(probe), __VA_ARGS__)

/* The spec needs no `size`. */
static inline void jt_add_channel(struct jtap_probe *probe, struct jtap_channel_spec spec)
{
    struct jt_built_in *source = (struct jt_built_in *)probe;

    spec.size = sizeof spec;
    if (source->refusal == 0)
        source->refusal = probe->add_channel(probe, &spec);
}

/* The start of the file FOLDER/NAME under the sysroot, or "". */
static inline const char *jt_text_in(struct jtap_probe *probe, const char *folder, const char *name)
{
    char text[128];

    jt_path_text(text, sizeof text, probe->sysroot, "%s/%s", folder, name);
    return JT_WORDS(probe, "%s", text);
}

#endif
