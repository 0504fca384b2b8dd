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

enum {
    LONGEST_COMMAND = 60,
    SPARKLINE_WIDTH = 48,
};

static void print_title(const struct jt_page *page, const struct jt_summary *summary)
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
    jt_print(page, JT_FAINT, "%s:\n", jt_scope_words(summary));
    jt_print(page, JT_PLAIN, "\n");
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

    const char *line = jt_sparkline(arena, summary->power, SPARKLINE_WIDTH, &highest);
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

void jt_summary_text(const struct jt_page *page, const struct jt_summary *summary, bool all)
{
    struct jt_table activity = {.page = page, .layout = "  <  <"}, caveats = activity,
                    green500 = activity;

    print_title(page, summary);

    unsigned flags = jt_energy_table(
        page, NULL, jt_domain_rows(page->arena, summary, all ? JT_ROWS_ALL : JT_ROWS_LARGEST));

    print_cost(page, summary);
    flags |= jt_region_table(page, summary, &summary->total, all);
    flags |= jt_gpu_work_text(page, summary->gpu_work, all);
    jt_profile_text(page, summary->profile, all);
    if (jt_logged_domain(summary))
        flags |= jt_region_table(page, summary, jt_logged_domain(summary), all);
    if (summary->merge)
        flags |= jt_job_tables(page, summary->merge, all);
    if (summary->began_unix_ns > 0)
        jt_table_pair(&activity, JT_FAINT, "began",
                      jt_or_empty(jt_date_words(page->arena, summary->began_unix_ns)));
    add_sparkline(&activity, summary);
    jt_share_text(page, summary);
    jt_activity_notes(&activity, summary);
    jt_table_print_paragraph(&activity);
    flags |= print_channels(page, summary);
    jt_caveat_notes(&caveats, summary, flags);
    jt_table_print_paragraph(&caveats);
    jt_green500_notes(&green500, summary->green500);
    jt_table_print_paragraph(&green500);
}
