/* A row for each candidate. */
#include "analysis/words.h"
#include "commands/compare/output/compare.h"
#include "library/base/text.h"
#include "output/export/formats.h"
#include "output/limits.h"

#define FIRST_COLUMNS "name,command,"
#define PARAMETER "parameter_"
#define LAST_COLUMNS                                                                           \
    "runs,repeat,failures,energy_j,energy_low_j,energy_high_j,above_idle_j,above_idle_low_j,"  \
    "above_idle_high_j,time_s,time_low_s,time_high_s,power_w,power_low_w,power_high_w,edp_js," \
    "edp_low_js,edp_high_js,subject,region,per,basis,flags,limits,gate\n"

static int has_only_our_columns(const struct jt_file_head *head)
{
    const char *rest = jt_after(head->bytes, FIRST_COLUMNS);

    while (rest && jt_after(rest + (*rest == '"'), PARAMETER))
        rest = strchr(rest, ',') ? strchr(rest, ',') + 1 : NULL;
    return rest && jt_after(rest, LAST_COLUMNS);
}

const struct jt_file_kind jt_comparison_csv_kind = {"the table of a comparison", ".csv",
                                                    .matches = has_only_our_columns};

static void put_text(const struct jt_page *page, const char *text, char end)
{
    jt_csv_put_text(page->stream, jt_text_printable(page->arena, jt_or_empty(text), true));
    fputc(end, page->stream);
}

static void put_figure(const struct jt_page *page, struct jt_interval figure)
{
    const struct jt_amount amount = jt_interval_amount(figure);
    const double numbers[] = {amount.value, jt_amount_low(amount), jt_amount_high(amount)};

    for (size_t i = 0; i < JT_COUNT(numbers); i++)
        fprintf(page->stream, "%s,",
                isfinite(numbers[i]) ? jt_text(page->arena, "%.10g", numbers[i]) : "");
}

static void put_row(const struct jt_page *page, const struct jt_comparison *comparison,
                    const struct jt_candidate *candidate)
{
    put_text(page, candidate->label, ',');
    put_text(page, candidate->command, ',');
    for (size_t i = 0; i < candidate->parameter_count; i++) {
        const char *value = candidate->parameters[i].value;

        /* A negative number is no formula. */
        if (*value == '-' && !value[1 + strspn(value + 1, "0123456789.")] && value[1])
            fprintf(page->stream, "%s,", value);
        else
            put_text(page, value, ',');
    }
    fprintf(page->stream, "%zu,%zu,%zu,", candidate->joules_seen.count, candidate->repeat,
            candidate->failures);
    put_figure(page, candidate->joules);
    put_figure(page, candidate->above_idle);
    put_figure(page, candidate->seconds);
    put_figure(page, candidate->watts);
    put_figure(page, candidate->energy_delay);
    put_text(page, jt_comparison_subject(comparison), ',');
    put_text(page, comparison->region, ',');
    put_text(page, comparison->unit ? comparison->unit : "run", ',');
    put_text(page, comparison->basis.name, ',');
    put_text(page, jt_text_list(page->arena, jt_flag_names(page->arena, candidate->flags), ""),
             ',');
    put_text(page, jt_limits_words(page->arena, &candidate->in_force), ',');
    put_text(page, jt_outcome_name(candidate->outcome), '\n');
}

void jt_comparison_csv(const struct jt_page *page, const struct jt_comparison *comparison)
{
    const struct jt_candidate *first = comparison->candidates;

    fputs(FIRST_COLUMNS, page->stream);
    for (size_t i = 0; i < first->parameter_count; i++)
        put_text(page, jt_text(page->arena, PARAMETER "%s", first->parameters[i].name), ',');
    fputs(LAST_COLUMNS, page->stream);
    for (size_t i = 0; i < comparison->count; i++)
        put_row(page, comparison, &comparison->candidates[i]);
}
