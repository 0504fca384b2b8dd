/*
 * An OTF2 archive, through plugins/otf2.c: NAME.otf2, NAME.def and the folder NAME.
 * libotf2 spends megabytes and a descriptor on each thread that is open, so threads take turns.
 */
#include "output/export/formats.h"
#include "output/export/plugin.h"
#include "output/export/spool.h"

#include "library/base/text.h"

#include <errno.h>

static const struct jt_trace_plugin *load(const struct jt_export *export)
{
    return jt_plugin_load(export->arena, "export-otf2", "the otf2 format",
                          "OTF2 3 (Debian: libopen-trace-format2-dev)");
}

/* The anchor names its creator. The definitions name a location of ours. */
static const struct jt_file_kind anchor_kind = {"a trace that jouletap exported", ".otf2", "\x03",
                                                .contains = "jouletap "};
static const struct jt_file_kind definitions_kind = {
    "part of a trace that jouletap exported", ".def", "\x03", .contains = "Regions' own power"};

static int prepare_otf2(const struct jt_export *export, struct jt_stage *stage)
{
    static const char *const endings[] = {".evt", ".def", NULL};

    if (!load(export))
        return -errno;

    /* Score-P's name for the archive in an experiment's folder. */
    int status = jt_text_ends_with(stage->out, ".otf2") ? jt_stage_siblings(stage, ".otf2")
                                                        : jt_stage_folder(stage, "traces");

    if (status == 0)
        status = jt_stage_claim_subfolder(stage, endings);
    if (status == 0)
        status = jt_stage_claim(stage, ".def", &definitions_kind);
    return status < 0 ? status : jt_stage_claim(stage, ".otf2", &anchor_kind);
}

struct otf2 {
    const struct jt_trace_plugin *plugin;
    void *file;
    struct jt_stage *stage;
};

static int write_recording(void *context, const struct jt_export *export)
{
    const struct otf2 *out = context;
    struct jt_tracks tracks;
    int status = jt_tracks_init(&tracks, export);

    if (status == 0)
        status = out->plugin->begin(out->file, &tracks);
    if (status == 0)
        status =
            jt_tracks_write(&tracks, &(struct jt_track_sink){out->file, out->plugin->value, NULL});
    if (status == 0)
        status = jt_calls_write_by_thread(export, out->stage,
                                          (struct jt_call_sink){out->file, out->plugin->edge});
    return status < 0 ? status : out->plugin->end(out->file);
}

static int write_otf2(struct jt_export *export, struct jt_stage *stage)
{
    struct otf2 out = {.plugin = load(export), .stage = stage};
    char why[JT_PLUGIN_WHY_MAX] = "";

    if (!out.plugin)
        return -errno;

    int status = out.plugin->open(&out.file, stage->hidden, stage->stem, export,
                                  jt_result_words(export), why);

    if (status == 0)
        status = jt_export_each(export, write_recording, &out);
    if (status == 0)
        status = out.plugin->close(out.file);
    return *why ? jt_stage_fail(stage, status, why) : status;
}

const struct jt_export_format jt_otf2_format = {
    .name = "otf2",
    .extensions = {".otf2"},
    .draws_calls = true,
    .prepare = prepare_otf2,
    .write = write_otf2,
};
