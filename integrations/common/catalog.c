#include "common/catalog.h"

#include "common/readout.h"
#include "library/base/error.h"

#define TOTAL "total"

/* Tools give meanings of their own to slashes and colons, and make file names of events. */
static void add(struct jt_catalog *catalog, struct jt_tool_event event, const char *ending)
{
    struct jt_arena *arena = &catalog->arena;
    char *name = jt_arena_print(arena, "%s%s", event.subject, ending ? ending : "");

    if (!name)
        return;
    for (char *at = name; *at; at++)
        if (*at == '/' || *at == ':')
            *at = '.';
        else if (*at <= ' ' || *at > '~' || *at == ',')
            *at = '_';
    event.name = name;
    event.subject = jt_arena_copy(arena, event.subject);
    JT_APPEND(arena, catalog->events, catalog->count, event);
}

static void add_domain(struct jt_catalog *catalog, const struct jt_tree *tree,
                       const struct jt_domain *domain)
{
    static const struct {
        const char *quantity, *words;
        enum jt_event_kind kind;
        bool once;
    } forms[] = {
        {"energy_uj", "microjoules, the same for every reader on the node", JT_EVENT_ENERGY, false},
        {"energy_uj.once", "microjoules for one reader on the node and 0 for the others",
         JT_EVENT_ENERGY, true},
        {"power_uw", "microwatts", JT_EVENT_POWER, false},
    };
    struct jt_tool_event event = {.subject = domain == &tree->total ? TOTAL : domain->info.name,
                                  .exponent = -6,
                                  .partial = jt_readout_is_partial(domain),
                                  .estimated = jt_readout_is_estimated(tree, domain)};

    for (size_t i = 0; domain->term_count && i < JT_COUNT(forms); i++) {
        event.kind = forms[i].kind;
        event.unit = event.kind == JT_EVENT_POWER ? "W" : "J";
        event.once = forms[i].once;
        event.description = jt_arena_print(
            &catalog->arena, "%s%s%s, in %s", event.estimated ? "ESTIMATED, NOT MEASURED: " : "",
            domain->info.covers && *domain->info.covers ? domain->info.covers : event.subject,
            event.partial ? " (partial: some parts cannot be read)" : "", forms[i].words);
        add(catalog, event,
            jt_arena_print(&catalog->arena, ".%s%s%s", event.partial ? "partial_" : "",
                           event.estimated ? "estimated_" : "", forms[i].quantity));
    }
}

static bool is_activity(const struct jtap_channel_info *channel)
{
    static const char *const sources[] = {"thread:", "process:", "procstat:", "meminfo:", "net:"};

    for (size_t i = 0; i < JT_COUNT(sources); i++)
        if (jt_after(channel->name, sources[i]))
            return true;
    return false;
}

static void add_activity(struct jt_catalog *catalog, const struct jtap_channel_info *channel)
{
    struct jt_tool_event event = {
        .subject = channel->name,
        .kind = channel->kind == JTAP_KIND_COUNTER ? JT_EVENT_COUNT : JT_EVENT_LEVEL,
        .per_thread = channel->scope == JTAP_SCOPE_THREAD,
        .unit = jt_arena_copy(&catalog->arena, channel->unit),
        .exponent = jt_equal(channel->unit, "s") ? -9 : 0,
    };
    const char *unit = *channel->unit ? ", in bytes" : "";

    event.description = jt_arena_print(&catalog->arena, "%s%s, %s", channel->name,
                                       event.exponent ? ", in nanoseconds" : unit,
                                       event.kind == JT_EVENT_COUNT ? "since the start" : "now");
    add(catalog, event, event.exponent ? "_ns" : "");
}

int jt_catalog_fill(struct jt_catalog *catalog, struct jtap_meter *meter)
{
    const struct jt_tree *tree = jt_meter_tree(meter);
    const struct jtap_channel_info *channel;

    add_domain(catalog, tree, &tree->total);
    for (size_t i = 0; i < tree->domain_count; i++)
        add_domain(catalog, tree, &tree->domains[i]);
    for (size_t i = 0; (channel = jtap_meter_channel(meter, i)); i++)
        if (is_activity(channel))
            add_activity(catalog, channel);
    if (!catalog->arena.exhausted)
        return 0;
    jt_arena_free(&catalog->arena);
    *catalog = (struct jt_catalog){0};
    return jt_fail_memory();
}

const struct jt_domain *jt_catalog_domain(const struct jt_tool_event *event,
                                          const struct jt_tree *tree)
{
    const struct jt_domain *domain =
        jt_equal(event->subject, TOTAL) ? &tree->total : jt_tree_find(tree, event->subject);

    if (!domain || (jt_readout_is_partial(domain) && !event->partial))
        return NULL;
    return jt_readout_is_estimated(tree, domain) == event->estimated ? domain : NULL;
}
