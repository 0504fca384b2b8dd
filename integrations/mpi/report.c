#include "report.h"

#include "analysis/words.h"
#include "library/base/parse.h"
#include "library/base/text.h"
#include "library/session/launcher.h"
#include "output/destination.h"
#include "output/formats.h"
#include "output/number.h"

#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#define JSON_VARIABLE "JOULETAP_MPI_JSON"

void jt_say(const char *format, ...)
{
    JT_SCRATCH(arena);
    struct jt_destination out;
    va_list arguments;

    va_start(arguments, format);

    const char *text = jt_arena_vprint(&arena, format, arguments);

    va_end(arguments);
    if (text && jt_destination_standard(&out, STDERR_FILENO) == 0) {
        struct jt_page page = jt_destination_page(&out, &arena);

        jt_print(&page, JT_PLAIN, "jouletap: %s\n", text);
        jt_destination_commit(&out);
    }
}

bool jt_is_first_rank(void)
{
    JT_SCRATCH(arena);
    struct jt_launch launch;

    jt_launch_detect(&launch, &arena);
    return launch.rank == 0;
}

static int write_json(const char *path, const struct jt_summary *job)
{
    struct jt_destination out = {0};
    int status = jt_destination_claim(&out, jt_claim_for(path, &jt_json_kind, JT_KEEP_BOTH));

    if (status < 0)
        return status;
    jt_summary_json(out.stream, job);
    return jt_destination_commit(&out);
}

void jt_report_job(const struct jt_summary *job, struct jt_arena *arena)
{
    const char *path = secure_getenv(JSON_VARIABLE);
    /* The printers expect it, and the program may have chosen a decimal comma. */
    locale_t callers = uselocale(jt_c_locale());
    struct jt_destination out;

    if (path && *path && write_json(path, job) < 0)
        jt_say("%s", jtap_last_error());
    if (jt_destination_standard(&out, STDERR_FILENO) == 0) {
        struct jt_page page = jt_destination_page(&out, arena);

        jt_summary_text(&page, job, jt_detail_from_environment());
        jt_destination_commit(&out);
    }
    uselocale(callers);
}

static const char *energy_words(struct jt_arena *arena, const struct jtap_energy *node)
{
    if (isnan(node->joules))
        return "is not measured";

    struct jt_prefix prefix = jt_prefix_for(node->joules);
    const char *words = jt_text(arena, "has used %s %sJ in %s",
                                jt_number_within(arena, node->joules / prefix.factor, 0, 3),
                                prefix.symbol, jt_number_seconds(arena, node->seconds, 3));

    return node->flags ? jt_text(arena, "%s (%s)", words, jt_flag_names(arena, node->flags))
                       : words;
}

void jt_report_node(const char *why, const struct jtap_energy *node)
{
    locale_t callers = uselocale(jt_c_locale());
    JT_SCRATCH(arena);
    struct utsname machine = {0};

    uname(&machine);
    jt_say("no total for the job: %s. Its node %s %s", why, machine.nodename,
           energy_words(&arena, node));
    uselocale(callers);
}
