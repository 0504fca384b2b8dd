#include "output/share.h"

#include "library/base/text.h"
#include "output/digits.h"

#include <math.h>

static void add_row(struct jt_energy_rows *rows, const struct jt_summary *summary, const char *name,
                    double joules, const char *remark)
{
    const struct jtap_energy *total = &summary->total.energy;
    struct jtap_energy *energy = jt_arena_alloc(rows->arena, sizeof *energy);
    double percent = 100 * joules / total->joules;

    if (!energy)
        return;
    *energy = (struct jtap_energy){.joules = joules};
    if (isfinite(percent))
        remark = jt_text(rows->arena, "%.0f %%, %s", percent, remark);
    jt_energy_rows_add(rows, (struct jt_energy_row){
                                 .name = name, .energy = energy, .remark = remark, .whole = total});
}

static const char *cpu_time_words(struct jt_arena *arena, double seconds)
{
    return jt_text(arena, "%s of CPU time", jt_number_seconds(arena, seconds, 3));
}

struct jt_energy_rows jt_share_rows(struct jt_arena *arena, const struct jt_summary *summary,
                                    bool all)
{
    static const char *const idle_words[] = {
        [JT_IDLE_UNKNOWN] = "never seen idle; --idle WATTS sets it apart",
        [JT_IDLE_OBSERVED] = "as seen while nothing ran",
        [JT_IDLE_MODEL] = "the host's as estimated",
        [JT_IDLE_GIVEN] = "as given",
    };
    const struct jt_attribution *share = &summary->attribution;
    struct jt_energy_rows rows = {.arena = arena};
    bool idle_known = share->idle_origin != JT_IDLE_UNKNOWN;
    const char *own = "modelled";

    if (!share->known)
        return rows;
    if (all)
        own = jt_text(arena, "modelled from %s", cpu_time_words(arena, share->cpu_seconds));
    if (all && share->gpu_joules > 0)
        own = jt_text(arena, "%s and GPU use (%.0f %% of it)", own,
                      100 * share->gpu_joules / share->joules);
    if (share->includes_idle)
        own = jt_text(arena, "%s, with %sidle power", own, idle_known ? "some " : "");
    add_row(&rows, summary, share->subject ? share->subject : "this command", share->joules, own);
    if (rows.count)
        rows.rows->headline = true;
    if (!all)
        return rows;
    add_row(&rows, summary, "idle", idle_known ? share->idle_joules : (double)NAN,
            idle_words[share->idle_origin]);
    add_row(&rows, summary, "background", share->others_joules,
            cpu_time_words(arena, share->others_cpu_seconds));
    return rows;
}

void jt_share_notes(struct jt_table *notes, const struct jt_summary *summary)
{
    struct jt_arena *arena = notes->page->arena;
    struct jt_energy_rows rows = jt_share_rows(arena, summary, true);
    struct jt_units units = {.energy = jt_prefix_for(summary->total.energy.joules)};

    for (size_t i = 0; i < rows.count; i++) {
        const struct jt_energy_row *row = &rows.rows[i];
        const char *figure =
            isnan(row->energy->joules)
                ? "unknown"
                : jt_text(arena, "%s %sJ",
                          jt_part_digits(arena, row->energy->joules, row->whole, units),
                          units.energy.symbol);

        jt_table_pair(notes, JT_FAINT, row->name, jt_text(arena, "%s (%s)", figure, row->remark));
    }
}

void jt_share_caveats(struct jt_table *table, const struct jt_summary *summary)
{
    const struct jt_attribution *share = &summary->attribution;

    if (share->crowded)
        jt_table_pair(table, JT_CAUTION, "busy",
                      "background work used much of the machine, so the share is less sure");
    if (share->undivided_joules > 0)
        jt_table_pair(table, JT_CAUTION, "undivided",
                      jt_text(table->page->arena,
                              "nothing tells who used a GPU: its %.0f %% of the total is "
                              "counted as background",
                              100 * share->undivided_joules / summary->total.energy.joules));
}

void jt_share_json(struct jt_json *json, const struct jt_summary *summary)
{
    const struct jt_attribution *share = &summary->attribution;

    if (!share->known) {
        jt_json_string(json, "share", NULL);
        return;
    }
    jt_json_object(json, "share", JT_JSON_BLOCK);
    jt_json_string(json, "subject", share->subject ? share->subject : "command");
    jt_json_string(json, "method", "model");
    jt_json_number(json, "joules", share->joules);
    jt_json_number(json, "idle_joules", share->idle_origin ? share->idle_joules : (double)NAN);
    jt_json_number(json, "others_joules", share->others_joules);
    jt_json_number(json, "gpu_joules", share->gpu_joules);
    jt_json_number(json, "undivided_joules", share->undivided_joules);
    jt_json_number(json, "cpu_seconds", share->cpu_seconds);
    jt_json_number(json, "others_cpu_seconds", share->others_cpu_seconds);
    jt_json_string(json, "idle_from", jt_idle_origin_name(share->idle_origin));
    jt_json_bool(json, "includes_idle", share->includes_idle);
    jt_json_bool(json, "busy", share->crowded);
    jt_json_end_object(json);
}
