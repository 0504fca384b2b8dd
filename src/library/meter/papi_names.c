#include "library/meter/papi_names.h"

#include "library/base/parse.h"
#include "library/meter/discovery.h"

#include <stdio.h>

struct speller {
    struct jtap_meter *meter;
    const char *component;
    struct jt_channel *channel;
    const char *native; /* the channel's name after "SOURCE:" */
    jt_papi_visitor *visit;
    void *context;
};

struct pair {
    const char *ours, *theirs;
};

/* Ends with an empty pair. */
static const char *translate(const struct pair *pairs, const char *ours)
{
    while (pairs->ours && !jt_equal(pairs->ours, ours))
        pairs++;
    return pairs->theirs;
}

JT_PRINTF(2, 3) static void offer(const struct speller *speller, const char *format, ...)
{
    char name[JT_PAPI_NAME_SIZE];
    size_t used = (size_t)snprintf(name, sizeof name, "%s" JT_PAPI_SEPARATOR, speller->component);
    va_list arguments;

    va_start(arguments, format);

    int length = vsnprintf(name + used, sizeof name - used, format, arguments);

    va_end(arguments);
    if (length >= 0 && (size_t)length < sizeof name - used)
        speller->visit(speller->channel, name, speller->context);
}

static const char *with_underscores(char copy[JT_PAPI_NAME_SIZE], const char *text)
{
    snprintf(copy, JT_PAPI_NAME_SIZE, "%s", text);
    for (char *space = copy; (space = strchr(space, ' '));)
        *space = '_';
    return copy;
}

/* NULL unless it has channels. */
static struct jt_source *source_named(struct jtap_meter *meter, const char *name)
{
    for (size_t i = 0; i < meter->source_count; i++) {
        struct jt_source *source = meter->sources[i];

        if (!jt_equal(source->definition.name, name))
            continue;
        jt_discover_rest(source);
        return source->ready && source->channel_count ? source : NULL;
    }
    return NULL;
}

/* ---- RAPL ----------------------------------------------------------------------------------- */

/* PAPI has one name for a zone, however many routes lead to it. */
static bool is_best_route(const struct speller *speller)
{
    static const char *const routes[] = {"powercap", "perf", "msr"};

    for (size_t r = 0; r < JT_COUNT(routes); r++) {
        const struct jt_source *source = source_named(speller->meter, routes[r]);

        for (size_t i = 0; source && i < source->channel_count; i++)
            if (source->channels[i]->usable &&
                jt_equal(source->channels[i]->info.domain, speller->channel->info.domain))
                return source->channels[i] == speller->channel;
    }
    return false;
}

/* The zone's event, such as "PP0_ENERGY", or NULL. */
static const char *rapl_event(const struct speller *speller, uint64_t *package)
{
    static const struct pair in_cpu[] = {
        {"", "PACKAGE_ENERGY"}, {"/cores", "PP0_ENERGY"}, {"/uncore", "PP1_ENERGY"}, {0}};
    const char *domain = speller->channel->info.domain, *rest;

    *package = 0;
    if (!domain || !is_best_route(speller))
        return NULL;
    if ((rest = jt_parse_u64(jt_after(domain, "cpu/"), package)))
        return translate(in_cpu, rest);
    if ((rest = jt_parse_u64(jt_after(domain, "mem/"), package)))
        return *rest ? NULL : "DRAM_ENERGY";
    return jt_equal(domain, "platform") ? "PSYS_ENERGY" : NULL;
}

static void spell_rapl(const struct speller *speller)
{
    uint64_t package;
    const char *event = rapl_event(speller, &package);

    if (event)
        offer(speller, "%s:PACKAGE%u", event, (unsigned)package);
}

static void spell_cray_rapl(const struct speller *speller)
{
    uint64_t package;
    const char *event = rapl_event(speller, &package);

    if (event)
        offer(speller, "%s", event);
}

/* What follows "intel-rapl:N" in the name. PAPI's zone is not N, but the number of its package. */
static const char *after_package_zone(const struct speller *speller, uint64_t *package)
{
    const struct jt_source *source = speller->channel->source;
    const char *name = speller->channel->info.name;
    uint64_t folder;
    const char *rest = jt_parse_u64(jt_after(speller->native, "intel-rapl:"), &folder);

    for (size_t i = 0; rest && i < source->channel_count; i++) {
        const struct jtap_channel_info *zone = &source->channels[i]->info;

        if (strlen(zone->name) == (size_t)(rest - name) && jt_after(name, zone->name) &&
            zone->label)
            return jt_parse_u64(jt_after(zone->label, "package-"), package) ? rest : NULL;
    }
    return NULL;
}

static void spell_thermal_spec(const struct speller *speller)
{
    uint64_t package;
    const char *rest = after_package_zone(speller, &package);

    if (rest && jt_equal(rest, ":tdp"))
        offer(speller, "THERMAL_SPEC:PACKAGE%u", (unsigned)package);
}

static void spell_powercap(const struct speller *speller)
{
    /* A limit's label is its file's name. */
    static const struct pair limits[] = {
        {"constraint_0_max_power_uw", "MAX_POWER_A_UW"},
        {"constraint_0_power_limit_uw", "POWER_LIMIT_A_UW"},
        {"constraint_0_time_window_us", "TIME_WINDOW_A_US"},
        {"constraint_1_max_power_uw", "MAX_POWER_B_UW"},
        {"constraint_1_power_limit_uw", "POWER_LIMIT_B_UW"},
        {"constraint_1_time_window_us", "TIME_WINDOW_B"},
        {0},
    };
    const struct jtap_channel_info *info = &speller->channel->info;
    const char *event = info->kind == JTAP_KIND_ENERGY
                            ? "ENERGY_UJ"
                            : translate(limits, info->label ? info->label : "");
    uint64_t package, subzone;
    const char *rest = after_package_zone(speller, &package);

    if (!event || !rest)
        return;
    if (jt_parse_u64(jt_after(rest, ":"), &subzone))
        offer(speller, "%s:ZONE%u_SUBZONE%u", event, (unsigned)package, (unsigned)subzone);
    else
        offer(speller, "%s:ZONE%u", event, (unsigned)package);
}

/* ---- The others ----------------------------------------------------------------------------- */

/* CHIP.LABEL.FILE. Older releases kept the label's spaces. */
static void spell_lmsensors(const struct speller *speller)
{
    const char *chip = speller->native, *dot = strrchr(chip, '.');
    const char *label = speller->channel->info.label;
    char joined[JT_PAPI_NAME_SIZE];

    if (!dot)
        return;

    int chip_length = (int)JT_MIN(strcspn(chip, "@"), (size_t)(dot - chip));
    const char *file = dot + 1;

    /* An ACPI meter's label comes from a file that lm-sensors does not read. */
    if (!label || !*label || jt_after(chip, "power_meter-")) {
        offer(speller, "%.*s.%.*s.%s", chip_length, chip, (int)strcspn(file, "_"), file, file);
        return;
    }
    offer(speller, "%.*s.%s.%s", chip_length, chip, label, file);
    if (strchr(label, ' '))
        offer(speller, "%.*s.%s.%s", chip_length, chip, with_underscores(joined, label), file);
}

static void spell_cray_pm(const struct speller *speller)
{
    static const struct pair bookkeeping[] = {{"freshness", "PM_FRESHNESS"},
                                              {"generation", "PM_GENERATION"},
                                              {"startup", "PM_STARTUP"},
                                              {0}};
    static const struct pair events[] = {
        {"energy", "PM_ENERGY"}, {"power", "PM_POWER"}, {"power_cap", "PM_POWER_CAP"}, {0}};
    static const struct pair parts[] = {{"cpu", "CPU"}, {"memory", "MEMORY"}, {"accel", "ACC"}};
    const char *event;

    if ((event = translate(bookkeeping, speller->native)))
        offer(speller, "%s", event);
    if ((event = translate(events, speller->native)))
        offer(speller, "%s:NODE", event);
    for (size_t i = 0; i < JT_COUNT(parts); i++) {
        const char *number = jt_after(speller->native, parts[i].ours);
        size_t digits = number ? strspn(number, "0123456789") : 0;

        if (number && number[digits] == '_' && (event = translate(events, number + digits + 1)))
            offer(speller, "%s:%s%.*s", event, parts[i].theirs, (int)digits, number);
    }
}

/* PRODUCT:device_N:EVENT. Older releases left out the device. */
static void spell_nvml(const struct speller *speller)
{
    static const struct pair events[] = {{".energy", "total_energy_consumption"},
                                         {".power", "power"},
                                         {".power_limit", "power_management_limit"},
                                         {".temperature", "temperature"},
                                         {0}};
    const char *label = speller->channel->info.label;
    char product[JT_PAPI_NAME_SIZE];
    uint64_t index;
    const char *rest = jt_parse_u64(speller->native, &index);
    const char *event = rest ? translate(events, rest) : NULL;

    if (!event)
        return;
    with_underscores(product, label ? label : "deviceNameUnknown");
    offer(speller, "%s:device_%u:%s", product, (unsigned)index, event);
    offer(speller, "%s:%s", product, event);
}

/* INTERFACE:rx:bytes. Older releases put dots. */
static void spell_net(const struct speller *speller)
{
    static const struct pair renamed[] = {{"errs", "errors"}, {"drop", "dropped"}, {0}};
    const char *interface = speller->native, *dot = strrchr(interface, '.');

    if (!dot || !(jt_after(dot, ".rx_") || jt_after(dot, ".tx_")))
        return;

    const char *column = dot + strlen(".rx_"), *theirs = translate(renamed, column);

    for (const char *separator = ":."; *separator; separator++)
        offer(speller, "%.*s%c%.2s%c%s", (int)(dot - interface), interface, *separator, dot + 1,
              *separator, theirs ? theirs : column);
}

static void spell_micpower(const struct speller *speller)
{
    int rail_length = (int)strcspn(speller->native, ".");
    const char *rest = speller->native + rail_length;

    if (*rest)
        offer(speller, "%.*s:%s", rail_length, speller->native, rest + 1);
    else
        offer(speller, "%s", speller->native);
}

static const struct {
    const char *component, *source;
    void (*spell)(const struct speller *speller);
} rules[] = {
    {"rapl", "powercap", spell_rapl},
    {"rapl", "perf", spell_rapl},
    {"rapl", "msr", spell_rapl},
    {"rapl", "powercap", spell_thermal_spec},
    {"cray_rapl", "powercap", spell_cray_rapl},
    {"cray_rapl", "perf", spell_cray_rapl},
    {"cray_rapl", "msr", spell_cray_rapl},
    {"powercap", "powercap", spell_powercap},
    {"lmsensors", "hwmon", spell_lmsensors},
    {"lm_sensors", "hwmon", spell_lmsensors},
    {"cray_pm", "cray", spell_cray_pm},
    {"nvml", "nvml", spell_nvml},
    {"net", "net", spell_net},
    {"micpower", "micras", spell_micpower},
};

void jt_papi_names(struct jtap_meter *meter, const char *prefix, size_t length,
                   jt_papi_visitor *visit, void *context)
{
    for (size_t r = 0; r < JT_COUNT(rules); r++) {
        bool wanted = strncmp(rules[r].component, prefix, length) == 0;
        const struct jt_source *source = wanted ? source_named(meter, rules[r].source) : NULL;

        for (size_t i = 0; source && i < source->channel_count; i++) {
            struct jt_channel *channel = source->channels[i];
            const char *native = channel->info.name + strlen(rules[r].source) + 1;

            rules[r].spell(
                &(struct speller){meter, rules[r].component, channel, native, visit, context});
        }
    }
}

const char *jt_papi_source(const char *name)
{
    for (size_t r = 0; r < JT_COUNT(rules); r++) {
        const char *rest = jt_after(name, rules[r].component);

        if (rest && jt_after(rest, JT_PAPI_SEPARATOR))
            return rules[r].source;
    }
    return NULL;
}
