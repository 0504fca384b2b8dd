#include "analysis/words.h"
#include "library/base/text.h"
#include "output/formats.h"
#include "output/number.h"
#include "output/table.h"
#include "output/tree.h"

#include <math.h>

enum {
    MOST_CHANNELS = 8 /* of one source, in the short view */
};

/* It starts with the source's name and state. */
static void begin_source_row(struct jt_table *table, const struct jtap_source_info *source)
{
    jt_table_row(table);
    jt_table_cell(table, JT_PLAIN, "%s", source->name);
    if (jt_source_is_denied(source) && source->state == JTAP_SOURCE_OFF)
        jt_table_cell(table, JT_BAD, "denied");
    else if (jt_source_is_a_failed_meter(source))
        jt_table_cell(table, JT_BAD, "down");
    else
        jt_table_cell(table, source->state == JTAP_SOURCE_ON ? JT_GOOD : JT_FAINT, "%s",
                      jt_state_name(source->state));
}

static void print_sources(const struct jt_page *page, const struct jt_inventory *inventory,
                          bool all)
{
    struct jt_table table = {.page = page, .layout = "  <  <  <"};
    const char *off = "";

    for (size_t i = 0; i < inventory->source_count; i++) {
        const struct jtap_source_info *source = &inventory->sources[i];
        bool failed = jt_source_is_a_failed_meter(source);

        if (!all && source->state == JTAP_SOURCE_OFF && !jt_source_is_denied(source) && !failed) {
            off = jt_text_join(page->arena, off, ", ", source->name);
            continue;
        }
        begin_source_row(&table, source);
        jt_table_cell(&table, JT_PLAIN, "%s",
                      jt_or_empty(failed ? source->reason : source->summary));
    }
    jt_print(page, JT_BOLD, "Sources\n");
    jt_table_print(&table);
    if (*off)
        jt_print(page, JT_FAINT, "  off: %s ('jouletap doctor --all' tells why)\n", off);
}

/* Its channel, and its parts unless the name says it all. */
static const char *origin_of(struct jt_arena *arena, const struct jtap_domain_info *domain)
{
    const char *covers = jt_or_empty(domain->covers);

    if (jt_equal(domain->name, "other"))
        return JT_OTHER_WORDS;
    return jt_text_join(arena, jt_or_empty(domain->channel), " for ",
                        jt_equal(covers, domain->name) ? "" : jt_text_list(arena, covers, " + "));
}

static void add_domain(struct jt_table *table, const struct jtap_domain_info *domain)
{
    if (domain->method == JTAP_METHOD_NONE) {
        jt_table_cell(table, JT_CAUTION, "unreadable");
        jt_table_cell(table, JT_PLAIN, "%s", jt_or_empty(domain->reason));
    } else if (jt_domain_is_estimate(domain)) {
        jt_table_cell(table, JT_CAUTION, "%s", jt_method_name(domain->method));
        jt_table_cell(table, JT_CAUTION, "%s (estimated, not measured)",
                      jt_or_empty(domain->channel));
    } else {
        jt_table_cell(table, JT_PLAIN, "%s", jt_method_name(domain->method));
        jt_table_cell(table, JT_FAINT, "%s", origin_of(table->page->arena, domain));
    }
}

static void print_domains(const struct jt_page *page, const struct jt_inventory *inventory)
{
    const char **names = jt_arena_alloc(page->arena, inventory->domain_count * sizeof *names);
    struct jt_table table = {.page = page, .layout = "  <  <  <"};

    if (!names || inventory->domain_count == 0)
        return;
    for (size_t i = 0; i < inventory->domain_count; i++)
        names[i] = inventory->domains[i].name;
    for (size_t i = 0; i < inventory->domain_count; i++) {
        jt_table_row(&table);
        jt_table_cell(&table, JT_PLAIN, "%s%s",
                      jt_tree_branch(page, names, inventory->domain_count, i), names[i]);
        add_domain(&table, &inventory->domains[i]);
    }
    jt_print_heading(page, "Domains");
    jt_table_print(&table);
}

void jt_basis_text(const struct jt_page *page, const struct jt_inventory *inventory,
                   const char *label)
{
    const struct jtap_domain_info *basis = &inventory->basis;
    const char *words = jt_basis_words(page->arena, basis);

    jt_print(page, JT_PLAIN, "  %s: ", label);
    if (jt_equal(basis->name, "none"))
        jt_print(page, JT_CAUTION, "unknown, since %s\n", words);
    else if (jt_equal(words, "estimate"))
        jt_print(page, JT_CAUTION, "estimated from CPU load, NOT MEASURED\n");
    else if (jt_domain_is_estimate(basis))
        jt_print(page, JT_CAUTION, "%s; the host's part is estimated, NOT MEASURED\n", words);
    else if (basis->channel)
        jt_print(page, JT_PLAIN, "measured by %s%s\n", basis->channel,
                 jt_point_remark(page->arena, basis->point));
    else
        jt_print(page, JT_PLAIN, "measured as %s\n",
                 jt_text_list(page->arena, basis->covers, " + "));
    if (inventory->model && jt_domain_is_estimate(basis))
        jt_print(page, JT_PLAIN, "  model: %s\n", inventory->model);
}

static void add_channel(struct jt_table *table, const struct jt_channel_reading *channel)
{
    struct jt_arena *arena = table->page->arena;
    bool estimated = channel->info.flags & JTAP_FLAG_ESTIMATED;

    jt_table_row(table);
    jt_table_cell(table, JT_PLAIN, "%s", channel->info.name);
    if (isnan(channel->value))
        jt_table_cell(table, JT_CAUTION, "unknown");
    else
        jt_table_cell(table, estimated ? JT_CAUTION : JT_PLAIN, "%s%s", estimated ? "~" : "",
                      jt_number_plain(arena, channel->value));
    jt_table_cell(table, JT_PLAIN, "%s", channel->info.unit);
    jt_table_cell(table, JT_FAINT, "%s", jt_kind_name(channel->info.kind));
    jt_table_cell(table, JT_FAINT, "%s",
                  jt_text_join(arena, jt_flag_names(arena, channel->info.flags), "; ",
                               jt_or_empty(channel->info.label)));
}

static bool is_from(const struct jt_channel_reading *channel, const char *source)
{
    const char *rest = jt_after(channel->info.name, source);

    return rest && *rest == ':';
}

/* The first few that stand for a domain, and a line for the rest. */
static void add_some_channels(struct jt_table *table, const struct jt_inventory *inventory,
                              const char *source)
{
    size_t shown = 0, left_out = 0;

    for (size_t i = 0; i < inventory->channel_count; i++) {
        const struct jt_channel_reading *channel = &inventory->channels[i];

        if (!is_from(channel, source))
            continue;
        if (channel->info.domain && shown < MOST_CHANNELS) {
            add_channel(table, channel);
            shown++;
        } else {
            left_out++;
        }
    }
    if (left_out == 0)
        return;
    jt_table_row(table);
    jt_table_cell(table, JT_FAINT, "%s:* has %zu %s", source, left_out,
                  shown           ? "more"
                  : left_out == 1 ? "channel"
                                  : "channels");
}

#define CHANNEL_LAYOUT "  <  . <  <  <"

void jt_inventory_text_channels(const struct jt_page *page, const struct jt_inventory *inventory)
{
    struct jt_table table = {.page = page, .layout = CHANNEL_LAYOUT};

    for (size_t i = 0; i < inventory->channel_count; i++)
        add_channel(&table, &inventory->channels[i]);
    jt_table_print(&table);
}

void jt_inventory_text(const struct jt_page *page, const struct jt_inventory *inventory, bool all)
{
    print_sources(page, inventory, all);
    print_domains(page, inventory);
    jt_print_heading(page, "Total");
    jt_basis_text(page, inventory, inventory->basis.name);
    jt_print_heading(page, "Channels");
    if (all) {
        jt_inventory_text_channels(page, inventory);
        return;
    }

    struct jt_table table = {.page = page, .layout = CHANNEL_LAYOUT};

    for (size_t i = 0; i < inventory->source_count; i++)
        add_some_channels(&table, inventory, inventory->sources[i].name);
    jt_table_print(&table);
    jt_print(page, JT_PLAIN, "\n");
    jt_print(page, JT_FAINT, "To see more: jouletap list 'SOURCE:*', or jouletap list --all\n");
}

/* ---- The diagnosis -------------------------------------------------------------------------- */

static void add_source(struct jt_table *table, const struct jtap_source_info *source)
{
    const char *summary = jt_or_empty(source->summary);

    begin_source_row(table, source);
    if (source->state == JTAP_SOURCE_ON) {
        jt_table_cell(table, JT_PLAIN, "%s", summary);
        if (!source->reason)
            return;
        jt_table_row(table);
        jt_table_skip(table, 2);
        jt_table_cell(table, JT_CAUTION, "but %s", source->reason);
    } else {
        jt_table_cell(table, JT_PLAIN, "%s", source->reason ? source->reason : summary);
    }
    if (source->remedy) {
        /* On a line of its own, to be pasted. */
        jt_table_row(table);
        jt_table_skip(table, 2);
        jt_table_cell(table, JT_LITERAL, "%s", source->remedy);
    }
}

void jt_sources_text(const struct jt_page *page, const struct jtap_source_info *sources,
                     size_t count)
{
    struct jt_table table = {.page = page, .layout = "  <  <  <"};

    for (size_t i = 0; i < count; i++)
        add_source(&table, &sources[i]);
    jt_table_print_paragraph(&table);
}
