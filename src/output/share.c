#include "output/share.h"

#include "library/base/text.h"
#include "output/number.h"

#include <math.h>

static void add_row(struct jt_table *table, const struct jt_summary *summary, const char *name,
                    double joules, const char *remark)
{
    struct jt_arena *arena = table->page->arena;
    const struct jtap_energy *total = &summary->total.energy;
    struct jt_prefix energy = jt_prefix_for(total->joules);
    enum jt_style style = table->row_count == 0 ? JT_BOLD : JT_PLAIN;

    jt_table_row(table);
    jt_table_cell(table, style, "%s", name);
    if (isnan(joules)) {
        jt_table_cell(table, JT_CAUTION, "unknown");
        jt_table_skip(table, 2);
    } else {
        /* A model deserves no more than three digits of the total. */
        jt_table_cell(table, style, "~%s",
                      jt_number_within(arena, joules / energy.factor,
                                       total->joules / energy.factor / 100, 4));
        jt_table_cell(table, style, "%sJ", energy.symbol);
        jt_table_cell(table, JT_FAINT, "%.0f %%",
                      total->joules > 0 ? 100 * joules / total->joules : 0);
    }
    jt_table_cell(table, JT_FAINT, "%s", remark);
}

#define HEADING "modelled from CPU and GPU time"

static struct jt_table share_table(const struct jt_page *page, const struct jt_summary *summary)
{
    static const char *const idle_words[] = {
        [JT_IDLE_UNKNOWN] = "never seen idle; --idle WATTS sets it apart",
        [JT_IDLE_OBSERVED] = "as seen while nothing ran",
        [JT_IDLE_MODEL] = "the host's as estimated",
        [JT_IDLE_GIVEN] = "as given",
    };
    const struct jt_attribution *share = &summary->attribution;
    struct jt_table table = {.page = page, .layout = "  <   > <  >   <"};
    struct jt_arena *arena = page->arena;
    bool idle_known = share->idle_origin != JT_IDLE_UNKNOWN;

    if (!share->known)
        return table;

    const char *own =
        jt_text(arena, "%s of CPU time", jt_number_seconds(arena, share->cpu_seconds, 3));

    if (share->gpu_joules > 0)
        own = jt_text(arena, "%s; %.0f %% of it on GPUs", own,
                      100 * share->gpu_joules / share->joules);
    if (share->includes_idle)
        own = jt_text(arena, "%s; includes %sidle power", own, idle_known ? "some " : "");
    add_row(&table, summary, share->subject ? share->subject : "this command", share->joules, own);
    add_row(&table, summary, "idle", idle_known ? share->idle_joules : (double)NAN,
            idle_words[share->idle_origin]);
    add_row(
        &table, summary, "others", share->others_joules,
        jt_text(arena, "%s of CPU time", jt_number_seconds(arena, share->others_cpu_seconds, 3)));
    return table;
}

void jt_share_text(const struct jt_page *page, const struct jt_summary *summary)
{
    struct jt_table table = share_table(page, summary);

    if (table.row_count == 0)
        return;
    jt_print(page, JT_PLAIN, "\n");
    jt_print(page, JT_FAINT, "Shares of the total, " HEADING ":\n");
    jt_print(page, JT_PLAIN, "\n");
    jt_table_print(&table);
}

void jt_share_notes(struct jt_table *notes, const struct jt_summary *summary)
{
    struct jt_table table = share_table(notes->page, summary);

    for (size_t row = 0; row < table.row_count; row++) {
        const char *figure = jt_text_join(notes->page->arena, jt_table_text(&table, row, 1, NULL),
                                          " ", jt_table_text(&table, row, 2, NULL));

        jt_table_row(notes);
        jt_table_cell(notes, JT_FAINT, "%s", jt_table_text(&table, row, 0, NULL));
        jt_table_cell(notes, JT_PLAIN, "%s%s (%s)", figure, row == 0 ? ", " HEADING : "",
                      jt_table_text(&table, row, 4, NULL));
    }
}

void jt_share_caveats(struct jt_table *table, const struct jt_summary *summary)
{
    const struct jt_attribution *share = &summary->attribution;

    if (share->crowded)
        jt_table_pair(table, JT_CAUTION, "busy",
                      "other work used much of the machine: the total has it too, and the share "
                      "is less sure");
    if (share->undivided_joules > 0)
        jt_table_pair(table, JT_CAUTION, "undivided",
                      jt_text(table->page->arena,
                              "nothing tells who used a GPU: its %.0f %% of the total is "
                              "counted as others'",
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
