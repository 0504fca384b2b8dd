#include "library/meter/settings.h"

#include "config.h"
#include "library/base/error.h"
#include "library/base/secret.h"
#include "library/base/sysroot.h"
#include "library/shm/segment.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define SITE_SOURCES "/etc/jouletap/sources"
#define BLANKS " \t\r"
#define DEFAULT_INTERVAL_SECONDS 0.1
#define KNOWN_FLAGS (JTAP_OPEN_MEASURED_ONLY | JTAP_OPEN_CONFIGURED_URLS | JTAP_OPEN_ALL_GPUS)

/* An empty value is no value. */
static const char *option_or_variable(const char *option, const char *variable)
{
    const char *value = option ? option : secure_getenv(variable);

    return value && *value ? value : NULL;
}

static void add_unique(const char ***list, size_t *count, struct jt_arena *arena, const char *item)
{
    for (size_t i = 0; i < *count; i++)
        if (jt_equal((*list)[i], item))
            return;
    jt_arena_append(arena, (void *)list, count, (const void *)&item, sizeof item);
}

/* Takes in a list of names and URLs. A line that starts with '#' is a comment. */
static void add_sources(struct jt_settings *settings, struct jt_arena *arena, const char *list,
                        const char *separator, bool take_names, bool take_urls)
{
    char *rest = jt_arena_copy(arena, list);

    for (char *item; (item = strsep(&rest, separator));) {
        item += strspn(item, BLANKS);

        size_t length = strlen(item);

        while (length > 0 && strchr(BLANKS, item[length - 1]))
            item[--length] = '\0';
        if (length == 0 || item[0] == '#')
            continue;
        if (strchr(item, ':') && take_urls)
            add_unique(&settings->urls, &settings->url_count, arena, item);
        else if (!strchr(item, ':') && take_names && !(settings->serving && jt_equal(item, "live")))
            add_unique(&settings->names, &settings->name_count, arena, item);
    }
}

/* The site's meters are added to the user's. Its names apply if the user named none. */
static int add_site_sources(struct jt_settings *settings, struct jt_arena *arena)
{
    char *text;
    int status = jt_path_whole(&text, arena, settings->sysroot, SITE_SOURCES);

    if (text)
        add_sources(settings, arena, text, "\n", settings->name_count == 0,
                    settings->flags & JTAP_OPEN_CONFIGURED_URLS);
    /* A site may keep the file to root, along with the meters in it. */
    if (text || status == -ENOENT || status == -ENOTDIR || status == -EACCES)
        return 0;
    return jt_fail(status, "cannot read %s" SITE_SOURCES ": %s", settings->sysroot,
                   jt_status_text(status));
}

/* Later messages quote a source's name, which must not be a command line with a password in it. */
static int check_names(const char **items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcspn(items[i], BLANKS "=") < strcspn(items[i], ":"))
            return jt_fail(-EINVAL,
                           "a source is one word or a URL; a program needs 'exec:' before it");
    return 0;
}

int jt_settings_resolve(struct jt_settings *settings, struct jt_arena *arena,
                        const struct jt_meter_config *config)
{
    const struct jtap_options *options = &config->options;
    const char *sources = option_or_variable(options->sources, "JOULETAP_SOURCES");
    double seconds =
        options->interval_seconds == 0 ? DEFAULT_INTERVAL_SECONDS : options->interval_seconds;

    if (!(seconds >= 0.000999 && seconds <= 3600))
        return jt_fail(-EINVAL, "the interval must be from 1 ms to 3600 s");
    if (options->flags & ~(unsigned long)KNOWN_FLAGS)
        return jt_fail(-EINVAL, "unknown option flags %#lx: this is jouletap %s",
                       options->flags & ~(unsigned long)KNOWN_FLAGS, JT_VERSION);
    *settings = (struct jt_settings){
        .total = jt_arena_copy(arena, options->total),
        .module_folder = jt_arena_copy(arena, config->module_folder),
        .segment_path =
            jt_arena_copy(arena, option_or_variable(config->segment_path, JT_SEGMENT_VARIABLE)),
        .interval_ns = llround(seconds * 1e9),
        .keeps_pace = options->interval_seconds != 0,
        .flags = options->flags,
        .pid = config->pid ? config->pid : (int)getpid(),
        .serving = config->serving,
        .helper_user = config->helper_user,
        .helper_group = config->helper_group,
        .rejections = config->rejections,
        .ranks_gpus = config->ranks_gpus,
    };

    int status = jt_choose_sysroot(&settings->sysroot, arena, options->sysroot);

    /* Before the list is split, which would cut a password at its commas. */
    if (status == 0 && sources)
        status = jt_refuse_secret_urls(sources);
    if (status)
        return status;
    add_sources(settings, arena, sources, ",", true,
                options->sources || options->flags & JTAP_OPEN_CONFIGURED_URLS);
    settings->has_own_urls = settings->url_count > 0;
    status = add_site_sources(settings, arena);
    for (size_t i = 0; i < settings->url_count && status == 0; i++)
        status = jt_refuse_secret_urls(settings->urls[i]);
    if (status == 0 && (status = check_names(settings->names, settings->name_count)) == 0)
        status = check_names(settings->urls, settings->url_count);
    return status == 0 && arena->exhausted ? jt_fail_memory() : status;
}
