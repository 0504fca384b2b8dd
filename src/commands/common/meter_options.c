#include "commands/common/meter_options.h"

#include "config.h"
#include "library/base/error.h"
#include "library/base/parse.h"
#include "library/base/suggest.h"
#include "library/base/sysroot.h"
#include "library/base/text.h"
#include "output/plugin.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

const struct jt_option jt_json_option = {"--json", NULL, "FILE",
                                         "Also write JSON; '-' is standard output"};
const struct jt_option jt_all_option = {"--all", "-a", NULL, "Show every row and detail"};
const struct jt_option jt_interval_option = {"--interval", NULL, "TIME",
                                             "Time between readings, 1ms to 1h (default 100ms)"};
const struct jt_option jt_source_option = {"--source", NULL, "NAME",
                                           "Only this source, or a meter's URL; may be repeated"};
const struct jt_option jt_total_option = {"--total", NULL, "DOMAIN",
                                          "Take this domain as the total"};
const struct jt_option jt_measured_only_option = {"--measured-only", NULL, NULL,
                                                  "Never estimate; fail if there is no sensor"};
const struct jt_option jt_all_gpus_option = {"--all-gpus", NULL, NULL,
                                             "Also count GPUs that are hidden from this job"};
const struct jt_option jt_sysroot_option = {"--sysroot", NULL, "FOLDER",
                                            "Look for /sys, /dev and the like under FOLDER"};

int jt_parse_time_option(const struct jt_option *option, const char *text, bool may_be_bare,
                         double *seconds)
{
    if (jt_parse_time(text, may_be_bare, seconds))
        return 0;

    const char *name = option->name;
    double count = 0;
    const char *unit = jt_parse_double(text, &count);

    if (!unit)
        return jt_fail(-EINVAL, "%s '%.50s' is not a time, such as '100ms' or '2s'", name, text);

    int digits = (int)(unit - text);

    if (*unit == ',')
        return jt_fail(-EINVAL, "%s '%.50s' has a comma; did you mean '%.*s.%.50s'?", name, text,
                       digits, text, unit + 1);
    unit += strspn(unit, " ");
    if (!*unit)
        return jt_fail(-EINVAL, "%s '%.50s' has no unit; did you mean '%.*s%s'?", name, text,
                       digits, text, count < 10 ? "s" : "ms");

    struct jt_suggestion suggestion = {.typed = unit};

    for (const struct jt_time_unit *known = jt_time_units; known->name; known++)
        jt_suggestion_offer(&suggestion, known->name);
    return jt_fail(-EINVAL, "%s '%.50s' has an unknown unit; did you mean '%.*s%s'?", name, text,
                   digits, text, suggestion.nearest);
}

int jt_call_count(const struct jt_call *call, const struct jt_option *option, size_t least,
                  size_t most, size_t *count)
{
    const char *text = jt_call_option(call, option);
    uint64_t value = *count;
    const char *rest = jt_parse_u64(text, &value);

    if (text && (!rest || *rest || value < least || value > most))
        return jt_fail(-EINVAL, "%s '%.50s' is not a whole number from %zu to %zu", option->name,
                       text, least, most);
    *count = (size_t)value;
    return 0;
}

/* The sign is needed, since 0.05 could mean 5 %. */
int jt_call_percentage(const struct jt_call *call, const struct jt_option *option, double *part)
{
    const char *text = jt_call_option(call, option);
    double value = 0;
    const char *rest = jt_parse_double(text, &value);

    if (!text)
        return 0;
    if (!rest || !jt_equal(rest + strspn(rest, " "), "%") || value <= 0)
        return jt_fail(-EINVAL, "%s '%.50s' is not a percentage above zero, such as '5%%'",
                       option->name, text);
    *part = value / 100;
    return 0;
}

static int parse_interval(const char *text, double *seconds)
{
    int status = jt_parse_time_option(&jt_interval_option, text, false, seconds);

    if (status < 0 || (*seconds >= 0.001 && *seconds <= 3600))
        return status;
    return jt_fail(-ERANGE, "--interval '%.50s' is too %s", text,
                   *seconds < 0.001 ? "short; the shortest is '1ms'" : "long; the longest is '1h'");
}

static const char *module_folder(struct jt_arena *arena)
{
    const char *here = jt_program_folder(arena);

    if (!here)
        return NULL;

    const char *installed = jt_text(arena, "%s/%s", here, JT_BIN_TO_MODULES);

    return access(installed, F_OK) == 0 ? installed : here; /* a build tree */
}

int jt_call_meter_config(struct jt_call *call, struct jt_meter_config *config)
{
    struct jtap_options *options = &config->options;
    const char *interval = jt_call_option(call, &jt_interval_option);
    const char *sysroot = jt_call_option(call, &jt_sysroot_option);
    size_t source_count;
    const char **sources = jt_call_options(call, &jt_source_option, &source_count);

    *config = (struct jt_meter_config){.module_folder = module_folder(&call->arena)};
    options->size = sizeof *options;
    options->total = jt_call_option(call, &jt_total_option);
    options->flags = JTAP_OPEN_CONFIGURED_URLS;
    if (jt_call_option(call, &jt_measured_only_option))
        options->flags |= JTAP_OPEN_MEASURED_ONLY;
    if (jt_call_option(call, &jt_all_gpus_option))
        options->flags |= JTAP_OPEN_ALL_GPUS;
    for (size_t i = 0; i < source_count; i++)
        options->sources =
            jt_text_join(&call->arena, jt_or_empty(options->sources), ",", sources[i]);

    int status = interval ? parse_interval(interval, &options->interval_seconds) : 0;

    if (status == 0 && sysroot &&
        (status = jt_resolve_folder(&options->sysroot, &call->arena, sysroot)) < 0)
        jt_fail(status, "--sysroot '%.400s': %s", sysroot, jt_status_text(status));
    if (status < 0)
        return jt_call_misused(call, status);
    return call->arena.exhausted ? jt_fail_memory() : 0;
}

int jt_call_open_meter(struct jt_call *call, const struct jt_meter_config *config,
                       struct jtap_meter **meter)
{
    *meter = jt_meter_open(config);
    if (*meter)
        return 0;
    return errno == ENOENT || errno == EINVAL ? jt_call_misused(call, -errno) : -errno;
}
