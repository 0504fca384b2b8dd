/* The list of sources. None of them is ever opened. */
#include "fuzz.h"
#include "library/meter/settings.h"

#include <sys/stat.h>

static void resolve(const struct fuzz_input *input, const char *sysroot, const char *list)
{
    const struct jt_meter_config config = {
        .options = {.sysroot = sysroot, .sources = list, .flags = JTAP_OPEN_CONFIGURED_URLS}};
    struct jt_settings settings;

    if (jt_settings_resolve(&settings, input->arena, &config) < 0) {
        fuzz_require(*jtap_last_error());
        return;
    }
    for (size_t i = 0; i < settings.name_count; i++)
        fuzz_require(*settings.names[i] && !strpbrk(settings.names[i], ": \t"));
    for (size_t i = 0; i < settings.url_count; i++)
        fuzz_require(strchr(settings.urls[i], ':') && *settings.urls[i] != '#');
}

/* As the site's file, and as --source. */
FUZZ_TARGET(sources)
{
    mkdir("etc", 0700);
    mkdir("etc/jouletap", 0700);
    fuzz_write("etc/jouletap/sources", input->bytes, input->size);
    resolve(input, ".", "");
    resolve(input, "etc", input->text);
}
