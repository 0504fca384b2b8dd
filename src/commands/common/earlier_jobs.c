#include "commands/common/earlier_jobs.h"

#include "analysis/words.h"
#include "library/base/scope.h"
#include "library/base/sysroot.h"
#include "library/base/text.h"
#include "library/record/reader.h"
#include "output/number.h"

#include <limits.h>

enum {
    MOST_LISTED = 10,
    LONGEST_COMMAND = 60,
};

/* The time in "HOST-20260131T120000Z-PID.jtap". A file with another name counts as older. */
static const char *time_in(const char *name)
{
    const size_t length = strlen("20260131T120000");
    const char *zone = strrchr(name, 'Z');

    return zone && (size_t)(zone - name) > length ? zone - length : "";
}

/* By its name, as thousands of nodes may be writing there. `host` may be "". NULL if none. */
static const char *oldest_recording(struct jt_arena *arena, const char *folder, const char *host)
{
    const char *oldest = NULL;
    char **names;
    int count = jt_path_list(&names, arena, "", "%s", folder);

    for (int i = 0; i < count; i++)
        if (jt_has_recording_suffix(names[i]) && jt_after(names[i], host) &&
            (!oldest || strverscmp(time_in(names[i]), time_in(oldest)) < 0))
            oldest = names[i];
    return oldest ? jt_text(arena, "%s/%s", folder, oldest) : NULL;
}

static bool differ(const char *a, const char *b)
{
    return !jt_equal(jt_or_empty(a), jt_or_empty(b));
}

static bool is_of_another_job(const char *path, const struct jt_job *own, const char *host)
{
    if (!path)
        return false;

    JT_FINALLY(jt_reader_close) struct jt_reader reader;
    const struct jt_job *other = &reader.description.job;

    if (jt_reader_open(&reader, path) != 0)
        return false;
    if (*jt_or_empty(own->id) || *jt_or_empty(other->id))
        return differ(own->id, other->id);
    if (own->launcher && differ(host, reader.description.host))
        return differ(own->step, other->step);
    return differ(own->origin, other->origin);
}

void jt_tell_of_earlier_jobs(const struct jt_page *page, const char *output,
                             const struct jt_job *own, const char *host)
{
    char *const folder[] = {(char *)output, NULL};

    if (is_of_another_job(oldest_recording(page->arena, output, ""), own, host) ||
        is_of_another_job(oldest_recording(page->arena, output, host), own, host))
        jt_print(
            page, JT_CAUTION,
            "The folder has earlier results, which are kept. To see each: jouletap report %s\n",
            jt_text_command(page->arena, folder, PATH_MAX));
}

/* "220 +/- 2 J (partial) in 1.00 s: ./app" */
static const char *result_words(struct jt_arena *arena, const struct jt_summary *summary)
{
    const struct jtap_energy *total = &summary->total.energy;
    struct jt_prefix prefix = jt_prefix_for(total->joules);
    struct jt_amount amount = jt_amount_times(jt_amount_of(total), 1 / prefix.factor);
    const char *energy =
        jt_text(arena, "%s %sJ", jt_number_amount(arena, amount, 5, "+/-"), prefix.symbol);
    const char *flags = jt_flag_names(arena, total->flags);

    return jt_text(arena, "%s%s in %s: %s", isnan(amount.value) ? "unknown energy" : energy,
                   *flags ? jt_text(arena, " (%s)", flags) : "",
                   jt_number_seconds(arena, summary->seconds, 4),
                   jt_text_command(arena, summary->command, LONGEST_COMMAND));
}

void jt_list_earlier_jobs(struct jt_merge *job, bool all)
{
    for (size_t i = 0; i < job->earlier_count && (all || i < MOST_LISTED); i++) {
        struct jt_merge one = {.folder = job->folder,
                               .wanted = *job->earlier[i].id ? job->earlier[i].id : JT_NO_JOB_ID};
        bool summed = jt_merge_open(&one) == 0 && jt_merge_sum(&one, NULL) == 0;

        jt_summary_caution(&job->summary, &job->arena, "earlier", "%s: %s", one.wanted,
                           summed ? result_words(&job->arena, &one.summary) : jtap_last_error());
        jt_merge_close(&one);
    }
}
