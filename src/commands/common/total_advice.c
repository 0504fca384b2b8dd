#include "commands/common/total_advice.h"

#include "analysis/words.h"
#include "commands/common/meter_options.h"
#include "library/base/text.h"
#include "library/model/parts.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LONGEST_LINE = 2000
};

/* The unplaced sensors that give a reading. A whole draws more than its parts, so that one leads.
 */
struct candidates {
    const char *largest;
    double watts;
    size_t count;
};

static bool is_unplaced(const struct jtap_domain_info *domain)
{
    return domain->channel && jt_parts_contain("platform,battery,outlet,sensor", domain->name);
}

static void consider(struct candidates *candidates, const char *name, double watts)
{
    if (!(watts > 0))
        return;
    candidates->count++;
    if (watts > candidates->watts)
        *candidates = (struct candidates){name, watts, candidates->count};
}

static bool wants_advice(const struct jt_call *call, const struct jtap_domain_info *basis)
{
    return jt_domain_is_estimate(basis) && !jt_call_option(call, &jt_total_option);
}

static const char *with_word(struct jt_arena *arena, const char *line, const char *word)
{
    char *const words[] = {(char *)word, NULL};

    return jt_text_join(arena, line, " ", jt_text_command(arena, words, LONGEST_LINE));
}

/* With those of `options` that the call was given. */
static const char *line_for(struct jt_call *call, const char *command, const char *total,
                            const struct jt_option *const *options, char *const *operands)
{
    struct jt_arena *arena = &call->arena;
    const char *line = with_word(arena, geteuid() == 0 && getenv("SUDO_USER") ? "sudo" : "",
                                 program_invocation_name);

    line = with_word(arena, jt_text(arena, "%s %s %s", line, command, jt_total_option.name), total);
    for (; *options; options++) {
        size_t count;
        const char **values = jt_call_options(call, *options, &count);

        for (size_t i = 0; i < count; i++) {
            line = with_word(arena, line, (*options)->alias ? (*options)->alias : (*options)->name);
            if ((*options)->value)
                line = with_word(arena, line, values[i]);
        }
    }
    return *operands
               ? jt_text(arena, "%s -- %s", line, jt_text_command(arena, operands, LONGEST_LINE))
               : line;
}

static const char *trial_line(struct jt_call *call, const char *total)
{
    static const struct jt_option *const options[] = {JT_METER_OPTIONS, NULL};
    char *const command[] = {(char *)"sleep", (char *)"3", NULL};

    return line_for(call, "run", total, options, command);
}

static void print_advice(const struct jt_page *page, const struct candidates *candidates,
                         const char *line)
{
    jt_print(page, JT_PLAIN, "\n");
    jt_print(page, JT_PLAIN,
             "%s%s is measured. If it covers the whole machine, make it the total:\n",
             candidates->largest,
             candidates->count > 1
                 ? jt_text(page->arena, ", one of %zu such sensors,", candidates->count)
                 : "");
    jt_print(page, JT_LITERAL, "  %s\n", line);
}

void jt_advise_total_of_run(const struct jt_page *page, struct jt_call *call,
                            const struct jt_summary *summary)
{
    struct candidates candidates = {0};

    for (size_t i = 0; wants_advice(call, &summary->total.info) && i < summary->domain_count; i++)
        if (is_unplaced(&summary->domains[i].info))
            consider(&candidates, summary->domains[i].info.name, summary->domains[i].energy.watts);
    if (!candidates.largest)
        return;

    const char *line = line_for(call, call->command->name, candidates.largest,
                                call->command->options, call->operands);
    /* It would lack the launcher's words, or be cut short, or be shown with escapes. */
    bool spoilt = summary->ranks > 0 || strlen(line) > LONGEST_LINE ||
                  !jt_equal(line, jt_text_printable(page->arena, line, page->unicode));

    print_advice(page, &candidates, spoilt ? trial_line(call, candidates.largest) : line);
}

/* One reading of a counter tells no power, but a platform or an outlet is likelier than a rail. */
static double present_watts(struct jtap_meter *meter, const struct jtap_domain_info *domain)
{
    double value = NAN;
    const struct jtap_channel_info *channel = jtap_meter_read(meter, domain->channel, &value);

    if (!channel || channel->kind == JTAP_KIND_POWER || isnan(value))
        return value;
    return jt_after(domain->name, "sensor/") ? DBL_MIN : DBL_MAX;
}

void jt_advise_total_of_meter(const struct jt_page *page, struct jt_call *call,
                              struct jtap_meter *meter)
{
    struct candidates candidates = {0};
    const struct jtap_domain_info *domain;

    if (!wants_advice(call, jtap_meter_basis(meter)))
        return;
    for (size_t i = 0; (domain = jtap_meter_domain(meter, i)); i++)
        if (is_unplaced(domain))
            consider(&candidates, domain->name, present_watts(meter, domain));
    if (candidates.largest)
        print_advice(page, &candidates, trial_line(call, candidates.largest));
}
