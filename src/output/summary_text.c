#include "analysis/overlay/overlay.h"
#include "library/base/text.h"
#include "output/cost.h"
#include "output/date.h"
#include "output/energy_table.h"
#include "output/formats.h"
#include "output/green500.h"
#include "output/job_rows.h"
#include "output/kernels.h"
#include "output/notes.h"
#include "output/number.h"
#include "output/profile.h"
#include "output/region_table.h"
#include "output/share.h"
#include "output/sparkline.h"
#include "output/table.h"

#include <math.h>
#include <stdlib.h>

enum {
    LONGEST_COMMAND = 60,
    SPARKLINE_WIDTH = 48,
    SPARKLINE_MARGINS = 28,
};

static void print_title(const struct jt_page *page, const struct jt_summary *summary, bool all)
{
    const char *ending = jt_ending_words(page->arena, summary);

    jt_print(page, JT_PLAIN, "\n");
    jt_print(page, JT_BOLD, "%s", jt_subject_words(page->arena, summary, LONGEST_COMMAND));
    jt_print(page, JT_PLAIN, " %s", jt_duration_words(page->arena, summary));
    if (summary->merge)
        jt_print(page, JT_PLAIN, " on %s", jt_job_size_words(page->arena, summary->merge));
    if (ending)
        jt_print(page, JT_BAD, " and %s", ending);
    jt_print(page, JT_PLAIN, "\n");
    /* The row of the share makes plain that the total is not the command's. */
    if (all || !summary->attribution.known)
        jt_print(page, JT_FAINT, "%s:\n", jt_scope_words(summary));
}

/* The total and the share, and below them the parts. Returns the flags that it showed. */
static unsigned print_energy(const struct jt_page *page, const struct jt_summary *summary, bool all)
{
    struct jt_energy_rows rows = {.arena = page->arena};
    struct jt_energy_rows shares = jt_share_rows(page->arena, summary, all);
    struct jt_energy_rows domains =
        jt_domain_rows(page->arena, summary, all ? JT_ROWS_DISTINCT : JT_ROWS_TOP);

    for (size_t i = 0; i < domains.count; i++) {
        if (i == 1 && shares.count)
            jt_energy_rows_add(&rows, (struct jt_energy_row){.name = "", .remark = ""});
        jt_energy_rows_add(&rows, domains.rows[i]);
        for (size_t j = 0; i == 0 && j < shares.count; j++)
            jt_energy_rows_add(&rows, shares.rows[j]);
    }
    return jt_energy_table(page, NULL, rows);
}

static void print_cost(const struct jt_page *page, const struct jt_summary *summary)
{
    struct jt_table table = {.page = page, .layout = "  <  <"};

    jt_bill_row(&table, "cost", summary->cost);
    jt_bill_notes(&table, summary->cost, &summary->total.info);
    jt_table_print_paragraph(&table);
}

static void add_sparkline(struct jt_table *table, const struct jt_summary *summary)
{
    struct jt_arena *arena = table->page->arena;
    bool estimated = summary->total.energy.flags & JTAP_FLAG_ESTIMATED;
    double highest;

    if (!summary->power || isnan(summary->total.energy.joules))
        return;

    size_t columns = table->page->columns;
    bool narrow = columns && columns < SPARKLINE_WIDTH + SPARKLINE_MARGINS;
    const char *line = jt_sparkline(arena, summary->power,
                                    narrow ? SPARKLINE_WIDTH / 2 : SPARKLINE_WIDTH, &highest);
    struct jt_prefix prefix = jt_prefix_for(highest);

    jt_table_row(table);
    jt_table_cell(table, JT_FAINT, "power");
    jt_table_cell(
        table, estimated ? JT_CAUTION : JT_PLAIN, "%s  0 to %s%s %sW", line, estimated ? "~" : "",
        jt_number_within(arena, highest / prefix.factor, 0, estimated ? 2 : 3), prefix.symbol);
}

/* Returns the flags that it showed. */
static unsigned print_channels(const struct jt_page *page, const struct jt_summary *summary)
{
    struct jt_table table = {.page = page, .layout = "  <   . <   <"};

    jt_channel_notes(&table, summary);
    if (summary->channel_count > 0)
        jt_print(page, JT_PLAIN, "\n");

    unsigned flags = jt_energy_table(page, NULL, jt_channel_rows(page->arena, summary));

    jt_table_print(&table);
    return flags;
}

enum jt_detail jt_detail_from_environment(void)
{
    const char *all = jt_or_empty(secure_getenv("JOULETAP_ALL"));

    return *all && !jt_equal(all, "0") ? JT_DETAIL_ALL : JT_DETAIL_BRIEF;
}

void jt_summary_text(const struct jt_page *page, const struct jt_summary *summary,
                     enum jt_detail detail)
{
    struct jt_table notes = {.page = page, .layout = "  <  <"}, green500 = notes;
    bool all = detail == JT_DETAIL_ALL;

    print_title(page, summary, all);

    unsigned flags = print_energy(page, summary, all);

    print_cost(page, summary);
    flags |= jt_region_table(page, summary, &summary->total, all);
    flags |= jt_gpu_work_text(page, summary->gpu_work, all);
    jt_profile_text(page, summary, all);
    if (jt_logged_domain(summary))
        flags |= jt_region_table(page, summary, jt_logged_domain(summary), all);
    if (summary->merge)
        flags |= jt_job_tables(page, summary->merge, all);
    flags |= print_channels(page, summary);
    if (detail != JT_DETAIL_BRIEF && summary->began_unix_ns > 0)
        jt_table_pair(&notes, JT_FAINT, "began",
                      jt_or_empty(jt_date_words(page->arena, summary->began_unix_ns)));
    add_sparkline(&notes, summary);
    if (all) {
        jt_activity_notes(&notes, summary);
        jt_caveat_notes(&notes, summary, flags);
    } else {
        jt_limit_notes(&notes, summary);
        jt_caveat_lines(&notes, summary, flags);
    }
    jt_table_print_paragraph(&notes);
    jt_green500_notes(&green500, summary->green500);
    jt_table_print_paragraph(&green500);
}
