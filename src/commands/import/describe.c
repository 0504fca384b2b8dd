/* The channels of a log as domains, and what their total is. */
#include "commands/import/log.h"

#include "config.h"
#include "library/base/error.h"
#include "library/base/path.h"
#include "library/base/text.h"
#include "library/model/parts.h"

#include <errno.h>

#define MOST_CHANNELS 1024

/* A GPU keeps its number, as in "3" and "card3". */
static const char *domain_for(const struct jt_log *log, const struct jt_measure *measure,
                              size_t index)
{
    struct jt_arena *arena = log->arena;
    const char *domain = measure->domain + (*measure->domain == '+'), *mark = strpbrk(domain, "#@");
    const char *device = jt_or_empty(log->devices[index]);
    const char *name = jt_after(device, "card") ? jt_after(device, "card") : device;

    if (!mark)
        return domain;
    if (*mark == '@')
        name = jt_text_join(arena, jt_title_name(arena, device, true), "-", measure->name);
    else if (!*name || strlen(name) > 3 || name[strspn(name, JT_DIGITS)])
        name = jt_text(arena, "%zu", index);
    return jt_text(arena, "%.*s%s%s", (int)(mark - domain), domain, *name ? name : "meter",
                   mark + 1);
}

const struct jt_log_channel *jt_log_channel_for(const struct jt_log *log, const char *domain,
                                                bool counts)
{
    for (size_t i = 0; i < log->channel_count; i++)
        if (log->channels[i]->measure->counts == counts &&
            jt_equal(log->channels[i]->info.domain, domain))
            return log->channels[i];
    return NULL;
}

int jt_log_add_channel(struct jt_log *log, struct jt_measure *measure, size_t device)
{
    struct jt_arena *arena = log->arena;
    const struct jt_log_hints *hints = log->hints;
    const char *wanted = domain_for(log, measure, device), *domain = wanted;
    unsigned traits = log->format->traits;
    bool counts = measure->counts, outlet = jt_after(domain, "outlet/");

    if (log->channel_count == MOST_CHANNELS)
        return jt_csv_fail(&log->sheet.csv,
                           "over %d columns of devices; choose with --column or --only",
                           MOST_CHANNELS);
    if (!strchr(measure->domain, '@') && jt_log_channel_for(log, domain, counts))
        return jt_csv_fail(&log->sheet.csv, "%s comes again; import each table by itself", domain);
    for (size_t number = 2; jt_log_channel_for(log, domain, counts) && !arena->exhausted; number++)
        domain = jt_text(arena, "%s-%zu", wanted, number);

    struct jt_log_channel *channel = jt_arena_alloc(arena, sizeof *channel);

    log->channels = jt_arena_grow(arena, (void *)log->channels, log->channel_count, sizeof(void *));
    if (arena->exhausted)
        return jt_fail_memory();
    log->channels[log->channel_count++] = measure->channels[device] = channel;
    channel->info =
        (struct jtap_channel_info){.label = measure->title,
                                   .unit = counts ? "J" : "W",
                                   .domain = domain,
                                   .covers = domain,
                                   .kind = counts ? JTAP_KIND_ENERGY : JTAP_KIND_POWER,
                                   .scope = outlet ? JTAP_SCOPE_OFF_NODE : JTAP_SCOPE_NODE};
    channel->measure = measure;
    channel->increments = counts && (hints->increments || traits & JT_ROWS_ARE_INCREMENTS);
    channel->holds =
        !counts && (hints->between ? hints->between == JT_BETWEEN_HOLD : traits & JT_ROWS_HOLD);
    channel->spacing_ns =
        hints->interval_ns ? hints->interval_ns : measure->rule->interval_ms * JT_MILLISECOND;
    return 0;
}

/* ---- The total ------------------------------------------------------------------------------ */

/* Outlets and rails are never summed by the tree. `covers` is those of the total. */
static int add_up(struct jt_log *log, struct jt_tree *tree, const char **covers)
{
    struct jt_domain *total = &tree->total;
    const struct jt_log_channel *whole = NULL, *most = NULL;
    const char *option = log->device_count > 1 ? "--only" : "--column";
    size_t wholes = 0;

    *total =
        (struct jt_domain){.info = {.covers = "", .method = JTAP_METHOD_SUM},
                           .terms = jt_arena_alloc(log->arena, tree->track_count * sizeof(size_t))};
    for (size_t i = 0; total->terms && i < tree->track_count; i++) {
        const struct jt_log_channel *channel = (const void *)tree->tracks[i].channels[0];
        const char *domain = channel->info.domain, *name = jt_after(domain, "outlet/");

        if (*channel->measure->domain != '+' && tree->track_count > 1)
            continue;
        total->terms[total->term_count++] = i;
        total->info.covers = jt_text_join(log->arena, total->info.covers, ",", domain);
        total->info.name = name ? "outlets" : "rails";
        most = most && most->joules >= channel->joules ? most : channel;
        if (name && !log->format->rules &&
            (jt_title_matches(name, JT_WHOLES) ||
             (log->device_count > 1 && jt_title_has(name, "total sum")))) {
            whole = channel;
            wholes++;
        }
    }
    if (wholes == 1 && most->joules > 1.1 * whole->joules + whole->step + most->step)
        return jt_fail(-EINVAL,
                       "%.200s: %.60s is less than %.60s, so it is no total; name that, or each "
                       "one to add, with %s",
                       log->sheet.csv.name, whole->info.domain, most->info.domain, option);
    if (total->term_count > 1 && wholes == 1)
        jt_import_note(log->import, "%s is taken to be the total, by its name", whole->info.domain);
    else if (total->term_count > 1)
        jt_import_note(log->import, "the total adds up %zu %s; if some overlap, choose with %s",
                       total->term_count, total->info.name, option);
    *covers = wholes == 1 ? whole->info.domain : total->info.covers;
    return 0;
}

/* A log's whole is its total however slow it is, and its GPUs are no part of a machine. */
static int choose_total(struct jt_log *log, struct jt_tree *tree)
{
    const struct jt_domain *chosen = jt_tree_find(tree, "node");
    bool whole = chosen;

    if (!chosen && !jt_tree_find(tree, "cpu")) {
        const char *covers = tree->total.info.covers;

        if (!tree->total.term_count && add_up(log, tree, &covers) < 0)
            return -EINVAL;
        chosen = jt_tree_find(tree, covers);
    }
    if (chosen) {
        tree->total = *chosen;
        tree->total.info.covers = chosen->info.name;
        whole |= jt_title_matches(jt_file_name(chosen->info.name), JT_WHOLES);
    }
    for (size_t i = 0; i < log->channel_count; i++) {
        const struct jt_log_channel *channel = log->channels[i];

        if (channel->used || jt_tree_find(tree, channel->info.domain))
            continue;
        if (!whole &&
            (*channel->measure->domain == '+' || jt_parts_are_summable(channel->info.domain)))
            tree->total.flags |= JTAP_FLAG_PARTIAL;
        jt_import_note(log->import, "'%s' has no two readings for %s, which is left out",
                       channel->info.label, channel->info.domain);
    }
    if (tree->total.term_count || log->arena->exhausted)
        return 0;
    return jt_fail(-EINVAL,
                   "%.200s has no column for a whole, and its parts may overlap; name one, as "
                   "--column '%.60s'",
                   log->sheet.csv.name, tree->tracks->channels[0]->label);
}

int jt_log_describe(struct jt_log *log, struct jt_description *description)
{
    static const struct jtap_source_info source = {
        .name = JT_IMPORT_SOURCE, .summary = "A meter's log", .state = JTAP_SOURCE_ON};
    struct jt_arena *arena = log->arena;
    struct jt_offer *offers = jt_arena_alloc(arena, log->channel_count * sizeof *offers);
    struct jt_input *inputs = jt_arena_alloc(arena, log->channel_count * sizeof *inputs);
    char **command = jt_arena_alloc(arena, 2 * sizeof *command);
    struct jt_tree *tree = &description->tree;
    size_t count = 0;

    if (arena->exhausted)
        return jt_fail_memory();
    command[0] = jt_arena_copy(arena, jt_file_name(log->sheet.csv.name));
    for (size_t i = 0; i < log->channel_count; i++) {
        struct jtap_channel_info *info = &log->channels[i]->info;
        const struct jt_log_channel *counter = jt_log_channel_for(log, info->domain, true);

        info->name = jt_text(arena, JT_IMPORT_SOURCE ":%s%s", info->domain,
                             counter && counter->used && &counter->info != info ? ":power" : "");
        if (log->channels[i]->used)
            offers[count++].channel = info;
    }
    *description = (struct jt_description){.writer = "jouletap " JT_VERSION,
                                           .host = "",
                                           .boot_id = "",
                                           .command = command,
                                           .sources = &source,
                                           .source_count = 1,
                                           .inputs = inputs,
                                           .input_count = count};

    int status =
        jt_tree_build(tree, arena, &(struct jt_tree_input){.offers = offers, .offer_count = count});

    if (status < 0 || (status = choose_total(log, tree)) < 0)
        return status;
    for (const struct jt_track *track = tree->tracks; track < tree->tracks + tree->track_count;
         track++)
        for (size_t i = 0; i < track->channel_count; i++) {
            struct jt_log_channel *channel = (struct jt_log_channel *)track->channels[i];

            *inputs++ = (struct jt_input){&channel->info, &channel->sensor, &channel->accumulator};
        }
    return arena->exhausted ? jt_fail_memory() : 0;
}

void jt_import_note(struct jt_import *import, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    const char *note = jt_arena_vprint(import->arena, format, arguments);

    va_end(arguments);
    if (note)
        JT_APPEND(import->arena, import->notes, import->note_count, note);
}
